//! The `sparring` command with libtorch. `./run` and `./install` give it that name where they choose it.

/// It takes its memory in huge pages, without which self-play over thousands of trees keeps missing the TLB.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sparring::main_with(&sparring_commands::BuiltIn)
}
