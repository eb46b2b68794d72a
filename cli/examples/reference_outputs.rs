//! Prints what libtorch in f32 and the SIMD kernels make of 200 positions, as JSON, for other ONNX runtimes to
//! be compared with: `reference_outputs CHECKPOINT FILE.onnx BATCH`.

use std::path::Path;

use anyhow::{Result, bail};
use serde_json::json;
use sparring_backend::{Device, Precision};
use sparring_checkpoints::Checkpoint;
use sparring_games::{Game, random, with_game};
use sparring_model::Inference;
use sparring_network::Folded;
use sparring_onnx::Export;
use sparring_search::{Batch, Evaluator};

fn main() -> Result<()> {
    let [_, checkpoint, onnx, batch] = &std::env::args().collect::<Vec<_>>()[..] else {
        bail!("usage: reference_outputs CHECKPOINT FILE.onnx BATCH");
    };
    let checkpoint = sparring_checkpoints::load(checkpoint, &mut drop)?;
    let network = Export::read(Path::new(onnx))?;
    with_game!(network.game.parse()?, game => print(&game, &checkpoint, &network, batch.parse()?))
}

fn print<G: Game>(game: &G, checkpoint: &Checkpoint, network: &Export, size: usize) -> Result<()> {
    let position = |index: u64| {
        let mut state = game.start();
        random::play_random_moves(
            game,
            &mut state,
            index as usize % 60,
            &mut random::stream(index, "reference", &[]),
        );
        state
    };
    let mut libtorch = Inference::load(
        &Folded::new(&checkpoint.weights),
        game.shape(),
        Device::Cpu,
        Precision::F32,
    )?;
    let mut simd = sparring_simd::SimdNetwork::new(&network.network, game.shape(), None);
    for states in (0..200).map(position).collect::<Vec<_>>().chunks(size) {
        let mut batch = Batch::default();
        states.iter().for_each(|state| batch.push(game, state, &game.moves(state)));
        let mut outputs = |evaluator: &mut dyn Evaluator| {
            evaluator
                .evaluate(&mut batch)
                .map(|()| json!({ "logits": batch.logits, "values": batch.values }))
        };
        let libtorch = outputs(&mut libtorch)?;
        let simd = outputs(&mut simd)?;
        let line = json!({
            "fens": states.iter().map(|state| game.fen(state)).collect::<Vec<_>>(),
            "inputs": batch.inputs, "legal": batch.flat_actions(game.shape().actions()).collect::<Vec<_>>(),
            "margin_unit": game.shape().margin_unit(), "libtorch": libtorch, "simd": simd,
        });
        println!("{line}");
    }
    Ok(())
}
