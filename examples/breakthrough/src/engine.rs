//! Plays an exported Breakthrough network over UCI.

mod game;

fn main() -> std::process::ExitCode {
    sparring_player::main(game::boards())
}
