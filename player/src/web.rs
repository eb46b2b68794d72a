//! What the web page asks of the rules and the search, as JSON. The page sends the whole game with
//! each request, so undo and restart need nothing here.

use anyhow::Result;
use serde::Deserialize;
use serde_json::{Value, json};
use sparring_errors::refuse;
use sparring_formats::pgn;
use sparring_games::{Explain, Game, GameLine, Side};
use sparring_search::{Analysis, Level};

use crate::review::Reviewer;

const METER_SIMULATIONS: u32 = 64;
const REVIEW_SIMULATIONS: u32 = 150;

/// What a search is for.
#[derive(Clone, Copy, Debug)]
pub enum Task {
    /// Chooses a move at this level, or else at full strength, with this seed.
    Move(Option<Level>, u64),
    /// Evaluates the position with about this many simulations.
    Evaluate(u32),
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
    /// A FEN or a PGN, to be read.
    text: Option<String>,
    /// The side of the person, for the tags of the PGN.
    side: Option<Side>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Want {
    #[default]
    Position,
    Hint,
    Chances,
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
        let reply = self.answer(request, think);
        reply.unwrap_or_else(|error| json!({ "error": error.to_string() })).to_string()
    }

    fn answer(&mut self, request: &[u8], think: Think<'_, G>) -> Result<Value> {
        let Request { fen, moves, want, level, skill, seed, text, side } =
            serde_json::from_slice(request)?;
        let game = &self.game;
        if let Some(text) = text {
            return read_pasted(game, &text);
        }
        let start = fen.as_deref().map_or_else(|| Ok(game.start()), |fen| game.parse_fen(fen))?;
        let line = GameLine::parse(game, start, &moves)?;
        let task = match (want, level, skill) {
            (_, Some(level), _) => Task::Move(Level::new(level), seed),
            (_, _, Some(skill)) => Task::Move(Level::of_skill(skill), seed),
            (Want::Hint, ..) => Task::Move(None, seed),
            (Want::Chances, ..) => Task::Evaluate(METER_SIMULATIONS),
            (Want::Review, ..) => return self.review((fen, moves), line, think),
            (Want::Position, ..) => {
                let mut view = describe(game, &line, side);
                view["warning"] = json!(fen.and_then(|fen| game.explainer().fen_warning(&fen)));
                return Ok(view);
            }
        };
        let state = line.position(game);
        let (choice, value) = match game.ending(&state) {
            Some(outcome) => (None, Some(outcome.into())),
            None => {
                let Analysis { best, value, .. } = think(&line, task)?;
                let seen = value.map(|wdl| sparring_search::Value::new(game.mover(&state), wdl));
                (Some(game.uci(best)), seen)
            }
        };
        let white = value.map(|value| value.seen_by(Side::White));
        let (score, margin) = white.map(|white| (white.score(), white.margin)).unzip();
        Ok(json!({ "move": choice, "white": score, "margin": margin }))
    }

    fn review(&mut self, key: GameText, line: GameLine<G>, think: Think<'_, G>) -> Result<Value> {
        let begun = self.review.take().filter(|(begun, _)| *begun == key).map(|(_, begun)| begun);
        let mut reviewer =
            begun.map_or_else(|| Reviewer::new(&self.game, line, REVIEW_SIMULATIONS), Ok)?;
        reviewer.step(&mut |line| think(line, Task::Evaluate(REVIEW_SIMULATIONS)))?;
        if let left @ 1.. = reviewer.moves_left() {
            self.review = Some((key, reviewer));
            return Ok(json!({ "left": left }));
        }
        let review = reviewer.finish();
        let mut reply = review.to_json();
        let lines = (0..review.verdicts.len()).map(|ply| review.better_line(ply).join(" "));
        reply["lines"] = lines.collect();
        reply["left"] = 0.into();
        reply["graph"] = review.graph().into();
        Ok(reply)
    }
}

fn describe<G: Game>(game: &G, line: &GameLine<G>, person: Option<Side>) -> Value {
    let mut state = line.start.clone();
    let mut history = Vec::new();
    for (&choice, (number, san)) in line.moves.iter().zip(line.numbered(game)) {
        let number = number.trim_end_matches('.');
        history.push(json!({ "side": game.mover(&state), "san": san, "number": number }));
        game.play(&mut state, choice);
    }
    let outcome = game.ending(&state);
    let legal = game.moves(&state).into_iter().filter(|_| outcome.is_none()).map(|m| game.uci(m));
    let name = |side| if Some(side) == person { "Human" } else { "Sparring" }.to_owned();
    let tags = pgn::Tags::roster("Casual game", 1, [Side::White, Side::Black].map(name));
    json!({
        "game": game.name(), "board": game.diagram(&state), "legal": legal.collect::<Vec<_>>(),
        "history": history, "outcome": outcome, "reason": outcome.and(game.explainer().why_over(&state)),
        "checked": game.explainer().checked_king(&state), "fen": game.fen(&state),
        "upright": game.explainer().stands_upright(),
        "pgn": pgn::write(game, tags, line, outcome, &[]),
    })
}

/// A FEN, or the first game of a PGN, as the `fen` and `moves` of a request.
fn read_pasted<G: Game>(game: &G, text: &str) -> Result<Value> {
    let text = text.trim_matches(|letter: char| letter.is_whitespace() || letter == '\u{feff}');
    if !text.lines().any(|line| line.trim_start().starts_with('[') || line.starts_with("1.")) {
        game.parse_fen(text)?;
        return Ok(json!({ "fen": text, "moves": [] }));
    }
    let Some(entry) = pgn::Reader::new(text.as_bytes())?.next_game()? else {
        refuse!("there is no game in this text");
    };
    let moves = entry.replay(game)?.moves.into_iter().map(|choice| game.uci(choice));
    Ok(json!({ "fen": entry.tag("FEN"), "moves": moves.collect::<Vec<_>>() }))
}
