//! The light build of the `sparring` command, which computes on a CPU and never links libtorch.

/// It takes its memory in huge pages, without which self-play over thousands of trees keeps missing the TLB.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    sparring_commands::main(&sparring_commands::BuiltIn)
}
