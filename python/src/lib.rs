//! `sparring._core`. Results cross as JSON and arrays as bytes, and `python/sparring` gives them
//! their types.

mod checkpoints;
mod commands;
mod games;
mod interpreter;
mod oracle;
mod own_game;
mod player;
mod position;
mod solving;

use pyo3::prelude::*;

#[pymodule]
mod _core {
    #[pymodule_export]
    use crate::{
        checkpoints::{read_checkpoint, write_checkpoint},
        commands::{call, main},
        games::Games,
        own_game::OwnGame,
        player::Player,
        position::{Position, describe_game},
    };
}
