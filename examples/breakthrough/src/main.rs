//! Sparring's whole command line, for Breakthrough.

mod game;

fn main() -> std::process::ExitCode {
    sparring::main(game::boards())
}
