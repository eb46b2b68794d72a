use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde::Serialize;
use serde_json::json;
use sparring_arena::{Answer, Limit, Player, PlayerSpec, Role, examine};
use sparring_errors::{BadInput, refuse};
use sparring_formats::puzzles::{self, Puzzle};
use sparring_games::Game;
use sparring_search::{Stop, Wdl};
use sparring_training::{Machine, thread_pool};

use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::{AnyGame, players, signals};

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    player: PlayerSpec,
    /// A table with fen and best_moves columns, or EPD with bm
    file: PathBuf,
    /// The rules, if neither the file nor the player gives them
    #[arg(long)]
    game: Option<String>,
    /// List the positions that were missed
    #[arg(long)]
    misses: bool,
    #[command(flatten)]
    machine: MachineOptions,
}

pub struct Graded {
    puzzle: Puzzle,
    played: String,
    correct: bool,
    /// Whether the value head named the true result, where both are known.
    value_correct: Option<bool>,
}

#[derive(Default, Serialize)]
struct Score {
    positions: u64,
    correct: u64,
}

impl Score {
    fn add(&mut self, correct: bool) {
        self.positions += 1;
        self.correct += u64::from(correct);
    }

    fn row(&self, name: String) -> Vec<String> {
        let share = console::percent(self.correct as f64 / self.positions as f64);
        vec![name, format!("{} of {}", self.correct, self.positions), share]
    }
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let Arguments { player, file, game, misses, machine } = arguments;
    Ok(summarise(
        &grade_file(catalog, player, file, game.as_deref(), &machine.resolve()?)?,
        *misses,
    ))
}

/// The share of the positions in which the player finds a best move.
pub fn score(
    catalog: &dyn Catalog,
    player: &PlayerSpec,
    file: &Path,
    game: Option<&str>,
    machine: &Machine,
) -> Result<f64> {
    let graded = grade_file(catalog, player, file, game, machine)?;
    Ok(graded.iter().filter(|graded| graded.correct).count() as f64 / graded.len() as f64)
}

fn grade_file(
    catalog: &dyn Catalog,
    player: &PlayerSpec,
    file: &Path,
    game: Option<&str>,
    machine: &Machine,
) -> Result<Vec<Graded>> {
    let player = players::load(player, Role::Analyst, machine, Limit::Count(200))?;
    let stop = signals::watch()?;
    let rules = catalog.find_if_named(game)?.or(players::trained_game(catalog, &player)?);
    // A row has room for one of Sparring's own games only; any other is taken from `rules`.
    let puzzles = puzzles::read_with(file, &|name| catalog.find(name).map(|_| name.parse().ok()))?;
    let place = |puzzle: &Puzzle| format!("{}: line {}", file.display(), puzzle.line);

    let mut boards: Vec<(AnyGame, Vec<&Puzzle>)> = Vec::new();
    for puzzle in &puzzles {
        let game =
            game_of(catalog, puzzle, rules.clone()).map_err(|error| error.at(place(puzzle)))?;
        players::check_plays(&player, &game).map_err(|error| error.context(place(puzzle)))?;
        game.commands().check_puzzle(puzzle).map_err(|error| error.at(place(puzzle)))?;
        match boards.iter_mut().find(|(known, _)| *known == game) {
            Some((_, group)) => group.push(puzzle),
            None => boards.push((game, vec![puzzle])),
        }
    }
    let mut graded = Vec::new();
    for (game, group) in boards {
        graded.extend(game.commands().grade(&player, &group, machine.threads, &stop)?);
    }
    if stop() {
        bail!("stopped after {} of {} positions", graded.len(), puzzles.len());
    }
    graded.sort_by_key(|graded| graded.puzzle.line);
    Ok(graded)
}

fn game_of(
    catalog: &dyn Catalog,
    puzzle: &Puzzle,
    otherwise: Option<AnyGame>,
) -> Result<AnyGame, BadInput> {
    let named = puzzle.game.map(|spec| catalog.find(&spec.to_string())).transpose()?;
    // Of Sparring's own games, only Crazyhouse has kings.
    let has_kings = puzzle.fen.split(' ').next().is_some_and(|board| board.contains('K'));
    let by_pieces = || catalog.find("crazyhouse").ok().filter(|_| has_kings);
    let Some(rules) = named.or_else(by_pieces).or(otherwise) else {
        refuse!("neither the file nor the player names the game; add --game");
    };
    catalog.sized_for(&rules, &puzzle.fen)
}

pub fn check<G: Game>(game: &G, puzzle: &Puzzle) -> Result<(), BadInput> {
    crate::positions::read(game, &puzzle.fen).and(set_up(game, puzzle)).map(drop)
}

fn set_up<G: Game>(game: &G, puzzle: &Puzzle) -> Result<(G::State, Vec<G::Move>), BadInput> {
    let state = game.parse_fen(&puzzle.fen)?;
    let best: Result<_, _> =
        puzzle.best_moves.iter().map(|text| game.parse_move(&state, text)).collect();
    best.map(|best| (state, best))
}

/// Leaves out the puzzles that were not reached before a stop.
pub fn grade<G: Game>(
    game: &G,
    player: &Player,
    puzzles: &[&Puzzle],
    threads: usize,
    stop: Stop<'_>,
) -> Result<Vec<Graded>> {
    let set_ups: Result<Vec<_>, _> = puzzles.iter().map(|puzzle| set_up(game, puzzle)).collect();
    let (positions, best): (Vec<_>, Vec<_>) = set_ups?.into_iter().unzip();
    let answers = examine(game, player, &positions, &*thread_pool(threads)?, stop)?;
    let rows = puzzles.iter().zip(best).zip(answers);
    Ok(rows
        .filter_map(|((puzzle, best), answer)| Some(grade_one(game, puzzle, &best, answer?)))
        .collect())
}

fn grade_one<G: Game>(
    game: &G,
    puzzle: &Puzzle,
    best: &[G::Move],
    answer: Answer<G::Move>,
) -> Graded {
    Graded {
        puzzle: puzzle.clone(),
        correct: answer.choice.as_ref().is_ok_and(|choice| best.contains(choice)),
        played: answer.choice.map_or_else(|forfeit| forfeit.0, |choice| game.uci(choice)),
        value_correct: answer
            .network_value
            .zip(puzzle.result)
            .map(|(seen, result)| likeliest(seen) == result),
    }
}

fn likeliest(Wdl { win, draw, loss, .. }: Wdl) -> Ordering {
    if draw > win.max(loss) { Ordering::Equal } else { win.total_cmp(&loss) }
}

fn summarise(graded: &[Graded], list_misses: bool) -> Output {
    let mut all = Score::default();
    let mut values = Score::default();
    let mut by_ply = BTreeMap::<u32, Score>::new();
    for Graded { puzzle, correct, value_correct, .. } in graded {
        all.add(*correct);
        value_correct.iter().for_each(|&correct| values.add(correct));
        puzzle.ply.iter().for_each(|&ply| by_ply.entry(ply).or_default().add(*correct));
    }
    let mut rows: Vec<_> =
        by_ply.iter().map(|(ply, score)| score.row(format!("ply {ply}"))).collect();
    rows.extend((values.positions > 0).then(|| values.row("value head".into())));
    rows.push(all.row("correct".into()));
    let by_ply =
        by_ply.iter().map(|(ply, score)| console::joined(json!({ "ply": ply }), json!(score)));
    let mut output = Output::new(
        console::table(&rows, false),
        json!({
            "positions": all.positions, "correct": all.correct, "by_ply": by_ply.collect::<Vec<_>>(),
            "value_positions": values.positions, "value_correct": values.correct,
        }),
    );
    if list_misses {
        let mut text = String::new();
        let mut misses = Vec::new();
        for Graded { puzzle, played, .. } in graded.iter().filter(|graded| !graded.correct) {
            let Puzzle { line, fen, best_moves, .. } = puzzle;
            text +=
                &format!("line {line}: {fen}: played {played}, best {}\n", best_moves.join(" "));
            misses.push(
                json!({ "line": line, "fen": fen, "played": played, "best_moves": best_moves }),
            );
        }
        output.text.insert_str(0, &text);
        output.json["misses"] = misses.into();
    }
    output
}
