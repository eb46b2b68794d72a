//! What the web page asks of the rules and the search, as JSON. The page sends the whole game with
//! each request, so undo and restart need nothing here.

mod paste;
mod view;

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use sparring_games::{Game, GameLine, Side};
use sparring_search::{Analysis, Level};

pub use self::paste::PERSON;
use crate::review::{Reviewer, as_good_as};

/// The meter and the review search alike, so that they agree on a position.
const SIMULATIONS: u32 = 150;
const LINES_SHOWN: usize = 3;
const PLIES_SHOWN: usize = 8;

/// What a search is for.
#[derive(Clone, Copy, Debug)]
pub enum Task {
    /// Chooses a move at this level, or else at full strength, with this seed.
    Move(Option<Level>, u64),
    /// Evaluates the position with about this many simulations.
    Evaluate(u32),
}

/// The reply to a request that has failed.
pub fn refusal(error: &anyhow::Error) -> String {
    json!({ "error": error.to_string() }).to_string()
}

/// The FEN and the moves of a request.
type GameText = (Option<String>, Vec<String>);
type Think<'a, G> = &'a mut dyn FnMut(&GameLine<G>, Task) -> Result<Analysis<G>>;

#[derive(Deserialize)]
struct Request {
    fen: Option<String>,
    moves: Vec<String>,
    #[serde(default)]
    want: Want,
    /// Either of these asks for a move at that strength.
    level: Option<u32>,
    skill: Option<u32>,
    #[serde(default)]
    seed: u64,
    /// What a person has pasted, to be read.
    text: Option<String>,
    /// The side of the person, for the tags of the PGN.
    side: Option<Side>,
    /// The text of a pasted game, which has its tags and notes.
    pgn: Option<String>,
    /// The side lines, each from the start.
    #[serde(default)]
    lines: Vec<Vec<String>>,
    /// A puzzle's best move, and the person's.
    attempt: Option<[String; 2]>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Want {
    #[default]
    Position,
    /// The moves of a link, as far as they are legal.
    Link,
    Hint,
    /// The chances and the best lines.
    Analysis,
    /// Each such request judges one more move, so that the page can show progress.
    Review,
}

pub struct Page<G: Game> {
    game: G,
    review: Option<(GameText, Reviewer<G>)>,
}

impl<G: Game> Page<G> {
    pub fn new(game: &G) -> Self {
        Self { game: game.clone(), review: None }
    }

    /// A reply with an `error` field says why the request could not be answered.
    pub fn respond(&mut self, request: &[u8], think: Think<'_, G>) -> String {
        self.answer(request, think).map_or_else(|error| refusal(&error), |reply| reply.to_string())
    }

    fn answer(&mut self, request: &[u8], think: Think<'_, G>) -> Result<Value> {
        let request: Request = serde_json::from_slice(request)?;
        let game = &self.game;
        if let Some(text) = &request.text {
            return paste::read(game, text);
        }
        let start =
            request.fen.as_deref().map_or_else(|| Ok(game.start()), |fen| game.parse_fen(fen))?;
        if let Want::Link = request.want {
            let (line, _) = GameLine::parse_while_legal(game, start, &request.moves);
            return Ok(paste::legal_part(game, &line, &request.moves));
        }
        let line = GameLine::parse(game, start, &request.moves)?;
        if let Some(attempt) = &request.attempt {
            return self.judge(&line, attempt, think);
        }
        let task = match (&request.want, request.level, request.skill) {
            (_, Some(level), _) => Task::Move(Level::new(level), request.seed),
            (_, _, Some(skill)) => Task::Move(Level::of_skill(skill), request.seed),
            (Want::Hint, ..) => Task::Move(None, request.seed),
            (Want::Analysis, ..) => Task::Evaluate(SIMULATIONS),
            (Want::Review, ..) => return self.review((request.fen, request.moves), line, think),
            (Want::Position | Want::Link, ..) => return view::describe(game, &line, &request),
        };
        self.search(&line, task, think)
    }

    fn search(&self, line: &GameLine<G>, task: Task, think: Think<'_, G>) -> Result<Value> {
        let game = &self.game;
        let state = line.position(game);
        let (choice, value, lines) = match game.ending(&state) {
            Some(outcome) => (None, Some(outcome.into()), Vec::new()),
            None => {
                let Analysis { best, value, lines, .. } = think(line, task)?;
                let root = value.map(|wdl| sparring_search::Value::new(game.mover(&state), wdl));
                (Some(game.uci(best)), lines.first().and_then(|line| line.value).or(root), lines)
            }
        };
        let lines = lines.iter().take(LINES_SHOWN).map(|line| {
            let moves = line.moves.iter().copied().take(PLIES_SHOWN).collect();
            let white = line.value.map(|value| value.seen_by(Side::White).score());
            json!({ "white": white, "moves": view::named(game, &GameLine { start: state.clone(), moves }) })
        });
        let white = value.map(|value| value.seen_by(Side::White));
        let (score, margin) = white.map(|white| (white.score(), white.margin)).unzip();
        Ok(
            json!({ "move": choice, "white": score, "margin": margin, "lines": lines.collect::<Vec<_>>() }),
        )
    }

    fn judge(
        &self,
        line: &GameLine<G>,
        [best, tried]: &[String; 2],
        think: Think<'_, G>,
    ) -> Result<Value> {
        let game = &self.game;
        let state = line.position(game);
        let best = game.parse_move(&state, best)?;
        let tried = game.parse_move(&state, tried)?;
        let search = &mut |line: &GameLine<G>| think(line, Task::Evaluate(SIMULATIONS));
        let good = as_good_as(game, line, best, &[tried], SIMULATIONS, search)?;
        Ok(json!({ "isGood": !good.is_empty() }))
    }

    fn review(&mut self, key: GameText, line: GameLine<G>, think: Think<'_, G>) -> Result<Value> {
        let begun = self.review.take().filter(|(begun, _)| *begun == key).map(|(_, begun)| begun);
        let mut reviewer =
            begun.map_or_else(|| Reviewer::new(&self.game, line, SIMULATIONS), Ok)?;
        reviewer.step(&mut |line| think(line, Task::Evaluate(SIMULATIONS)))?;
        if let left @ 1.. = reviewer.moves_left() {
            self.review = Some((key, reviewer));
            return Ok(json!({ "left": left }));
        }
        let review = reviewer.finish();
        let mut reply = review.to_json();
        let lines = review.best_lines.iter().map(|line| view::named(&self.game, line));
        reply["lines"] = lines.collect();
        reply["left"] = 0.into();
        reply["graph"] = review.graph().into();
        Ok(reply)
    }
}
