//! Gumbel search against DeepMind's mctx, on the fixed trees of `tests/golden/gumbel.py`.

use anyhow::Result;
use serde::Deserialize;
use sparring_games::{Game, Outcome, Shape, Side};
use sparring_search::{Batch, Evaluator, Plan, SelectionRule};

use crate::searched;

const MOVES: u32 = 8;

/// A game without an end. A position is a node's number and the side to move.
#[derive(Clone)]
pub struct Endless;

impl Game for Endless {
    type State = (u32, Side);
    type Move = u32;

    fn name(&self) -> String {
        "endless".into()
    }

    fn shape(&self) -> Shape {
        let planes = &["byte"; 4];
        let move_planes = MOVES as usize;
        Shape { files: 1, ranks: 1, planes, move_planes, max_margin: 0, max_plies: 100 }
    }

    fn start(&self) -> Self::State {
        (1000, Side::White)
    }

    fn mover(&self, state: &Self::State) -> Side {
        state.1
    }

    fn legal_moves(&self, _: &Self::State, moves: &mut Vec<u32>) {
        *moves = (0..MOVES).collect();
    }

    fn outcome(&self, _: &Self::State, _: &[u32]) -> Option<Outcome> {
        None
    }

    fn play(&self, state: &mut Self::State, choice: u32) {
        *state = (state.0.wrapping_mul(MOVES + 1).wrapping_add(choice + 1), !state.1);
    }

    fn encode(&self, state: &Self::State, planes: &mut [u8]) {
        planes.copy_from_slice(&state.0.to_le_bytes());
    }

    fn action(&self, _: &Self::State, choice: u32) -> u16 {
        choice as u16
    }
}

/// Logits and values that are a hash of the node.
pub struct Hashed;

impl Evaluator for Hashed {
    fn evaluate(&mut self, batch: &mut Batch) -> Result<()> {
        let noise = |node: u32, salt: u32| {
            let bits = node.wrapping_mul(31).wrapping_add(salt).wrapping_mul(2_654_435_761);
            ((bits ^ (bits >> 15)).wrapping_mul(2_246_822_519) >> 12) as f32 / (1 << 19) as f32
                - 1.0
        };
        let nodes = batch.inputs.as_chunks().0.iter().copied().map(u32::from_le_bytes);
        batch.logits = nodes
            .clone()
            .flat_map(|node| (0..MOVES).map(move |at| 2.0 * noise(node, at)))
            .collect();
        let wdl = |value: f32| [(1.0 + value) / 2.0, 0.0, (1.0 - value) / 2.0, 0.0];
        batch.values = nodes.map(|node| wdl(0.9 * noise(node, MOVES))).collect();
        Ok(())
    }
}

#[derive(Debug, Deserialize)]
struct Case {
    root: u32,
    simulations: u32,
    width: usize,
    r#move: u32,
    visits: Vec<u32>,
    policy: Vec<f32>,
}

#[test]
fn the_visits_the_move_and_the_policy_target_agree_with_mctx() {
    let cases: Vec<Case> =
        serde_json::from_str(include_str!("../../../tests/golden/gumbel.json")).unwrap();
    assert_eq!(cases.len(), 40);
    let mut other_visits = Vec::new();
    for case in cases {
        let rule = SelectionRule::Gumbel { width: case.width, scale: 0.1 };
        let plan = Plan { rule, ..Plan::play(case.simulations) };
        let search = searched(&Endless, (case.root, Side::White), plan, &mut Hashed);
        let mut lines = search.lines();
        lines.sort_by_key(|line| line.moves[0]);
        if lines.iter().map(|line| line.visits).ne(case.visits.iter().copied()) {
            other_visits.push((case.root, case.simulations));
            continue;
        }
        assert_eq!(search.best_move(), Some(case.r#move), "{case:?}");
        let policy = search.target().policy;
        assert_eq!(policy.len(), case.visits.iter().filter(|&&visits| visits > 0).count());
        for tried in policy {
            assert!(
                (tried.share - case.policy[tried.choice as usize]).abs() < 1e-4,
                "{tried:?} {case:?}"
            );
        }
    }
    // Sparring drops the worse half at once, as the paper does. mctx picks the survivors one at a
    // time, with a simulation in between, which can turn a close call.
    assert_eq!(other_visits, [(7000, 48)]);
}
