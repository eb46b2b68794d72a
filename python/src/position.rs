//! A position of any of the games.

use anyhow::Result;
use pyo3::prelude::*;
use serde_json::{Value, json};
use sparring_arena::{Player, analysis, random_layout};
use sparring_backend::Encoding;
use sparring_errors::{BadInput, refuse};
use sparring_games::{Diagram, Explain, Game, GameLine, GameSpec, random, with_game};
use sparring_search::{Batch, Stop};

use crate::interpreter::{interruptibly, raise, with_warnings};
use crate::solving::{self, Request};

/// What is needed of a position whose game is only known when the program runs.
pub trait AnyPosition: Send + Sync {
    fn describe(&self) -> Value;
    fn diagram(&self) -> Diagram;
    fn planes(&self) -> Vec<u8>;
    /// A move's SAN and policy index.
    fn read_move(&self, text: &str) -> Result<(String, u16), BadInput>;
    fn play(&self, text: &str) -> Result<Position, BadInput>;
    fn analyse(&self, player: &Player, stop: Stop<'_>) -> Result<Value>;
    fn evaluate(&self, player: &Player) -> Result<Value>;
    fn solve(&self, request: Request, stop: Stop<'_>) -> Result<Value>;
}

struct Typed<G: Game> {
    game: G,
    state: G::State,
}

impl<G: Game> Typed<G> {
    fn legal_moves(&self) -> Result<Vec<G::Move>, BadInput> {
        match self.game.ending(&self.state) {
            Some(outcome) => refuse!("the game is over: {outcome}"),
            None => Ok(self.game.moves(&self.state)),
        }
    }

    fn parse_move(&self, text: &str) -> Result<G::Move, BadInput> {
        self.legal_moves().and_then(|_| self.game.parse_move(&self.state, text))
    }
}

impl<G: Game> AnyPosition for Typed<G> {
    fn describe(&self) -> Value {
        let Self { game, state } = self;
        let moves: Vec<_> =
            self.legal_moves().into_iter().flatten().map(|choice| game.uci(choice)).collect();
        json!({
            "game": game.name(), "fen": game.fen(state), "mover": game.mover(state), "moves": moves,
            "outcome": game.ending(state),
        })
    }

    fn diagram(&self) -> Diagram {
        self.game.diagram(&self.state)
    }

    fn planes(&self) -> Vec<u8> {
        sparring_records::planes(&self.game, &self.state)
    }

    fn read_move(&self, text: &str) -> Result<(String, u16), BadInput> {
        let choice = self.parse_move(text)?;
        Ok((self.game.san(&self.state, choice), self.game.action(&self.state, choice)))
    }

    fn play(&self, text: &str) -> Result<Position, BadInput> {
        let state = self.game.after(&self.state, self.parse_move(text)?);
        Ok(Position(Box::new(Self { game: self.game.clone(), state })))
    }

    fn analyse(&self, player: &Player, stop: Stop<'_>) -> Result<Value> {
        self.legal_moves()?;
        let game = &self.game;
        let line = GameLine { start: self.state.clone(), moves: Vec::new() };
        let analysis = analysis::analyse(
            game,
            &mut *player.agent(game, 1, stop)?,
            &line,
            player.limit,
            random::fresh_seed(),
            stop,
        )?;
        Ok(analysis::to_json(game, &self.state, &analysis))
    }

    fn evaluate(&self, player: &Player) -> Result<Value> {
        let game = &self.game;
        let moves = self.legal_moves()?;
        let mut batch = Batch::default();
        batch.push(game, &self.state, &moves);
        player.check_plays(&game.name(), &game.shape())?;
        let Some(network) = player.network() else { refuse!("the player has no network") };
        (network.evaluators)(&Encoding::of(game))?.evaluate(&mut batch)?;
        let names = moves.into_iter().map(|choice| game.uci(choice));
        let policy: Value = names.zip(batch.policy(0)).collect();
        let [win, draw, loss, margin] = batch.values[0];
        let margin = margin * game.shape().margin_unit();
        Ok(json!({ "policy": policy, "win": win, "draw": draw, "loss": loss, "margin": margin }))
    }

    fn solve(&self, request: Request, stop: Stop<'_>) -> Result<Value> {
        solving::solve(&self.game, &self.state, request, stop)
    }
}

#[pyclass(frozen)]
pub struct Position(pub Box<dyn AnyPosition>);

#[pymethods]
impl Position {
    /// Makes the position of `fen`, which also gives the board's size, or else a random layout or the start.
    #[new]
    fn new(
        py: Python<'_>,
        game: &str,
        fen: Option<&str>,
        layout_seed: Option<u64>,
    ) -> PyResult<Self> {
        with_warnings(py, |warn| {
            let spec: GameSpec = game.parse()?;
            with_game!(fen.map_or(Ok(spec), |fen| spec.sized_for(fen))?, game => {
                fen.and_then(|fen| game.explainer().fen_warning(fen)).into_iter().for_each(warn);
                let state = match (fen, layout_seed) {
                    (Some(fen), _) => game.parse_fen(fen)?,
                    (None, Some(seed)) => random_layout(&game, &mut random::stream(seed, "layout", &[]))?,
                    (None, None) => game.start(),
                };
                Ok(Self(Box::new(Typed { game, state })))
            })
        })
    }

    fn describe(&self) -> String {
        self.0.describe().to_string()
    }

    fn text(&self) -> String {
        self.0.diagram().to_string()
    }

    fn svg(&self) -> String {
        sparring_formats::svg::draw(&[self.0.diagram()])
    }

    fn planes(&self) -> Vec<u8> {
        self.0.planes()
    }

    fn read_move(&self, text: &str) -> PyResult<(String, u16)> {
        self.0.read_move(text).map_err(raise)
    }

    fn play(&self, text: &str) -> PyResult<Self> {
        self.0.play(text).map_err(raise)
    }

    fn solve(
        &self,
        py: Python<'_>,
        seconds: Option<f64>,
        all_moves: bool,
        threads: usize,
    ) -> PyResult<String> {
        let request = Request { seconds, all_moves, threads };
        interruptibly(py, |stop| Ok(self.0.solve(request, stop)?.to_string()))
    }
}

#[pyfunction]
pub fn describe_game(name: &str) -> PyResult<String> {
    let spec: GameSpec = name.parse().map_err(raise)?;
    let shape = with_game!(spec, game => game.shape());
    let described = json!({
        "name": spec.to_string(), "files": shape.files, "ranks": shape.ranks, "planes": shape.planes,
        "actions": shape.actions(), "margin_unit": shape.margin_unit(),
    });
    Ok(described.to_string())
}
