//! `book`: builds an opening book, likeliest positions first.

mod file;
mod queue;
mod study;

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::Result;
use serde_json::json;
use sparring_arena::{Limit, Player, PlayerSpec, Role, parse_duration};
use sparring_errors::refuse;
use sparring_games::{Game, Side};

use self::file::BookFile;
use self::queue::{Queue, Reached};
use self::study::Analyst;
use crate::console::{self, Output};
use crate::options::{MachineOptions, side_parser};
use crate::{Catalog, players, signals};

const SIMULATIONS: u32 = 10_000;
const SAVE_INTERVAL: Duration = Duration::from_secs(30);

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    /// Who searches the positions, at 10000 simulations unless it has a limit
    player: PlayerSpec,
    /// How long this call takes, unless the book is complete sooner
    #[arg(long, value_name = "T", value_parser = parse_duration, default_value = "10m")]
    time: Duration,
    /// A new file, or an earlier book to add to
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// [default: what the network was trained on]
    #[arg(long)]
    game: Option<String>,
    /// The side that the book is for [default: both]
    #[arg(long, value_parser = side_parser(), ignore_case = true)]
    side: Option<Side>,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let machine = arguments.machine.resolve()?;
    let player =
        players::load(&arguments.player, Role::Analyst, &machine, Limit::Count(SIMULATIONS))?;
    if !player.has_own_search() {
        refuse!("a book is built by a network or mcts");
    }
    let game = players::choose_game(catalog, arguments.game.as_deref(), &[&player])?;
    game.commands().build_book(&player, machine.threads, arguments)
}

pub fn build<G: Game>(
    game: &G,
    player: &Player,
    threads: usize,
    arguments: &Arguments,
) -> Result<Output> {
    let began = Instant::now();
    let is_over = signals::watch_for(Some(arguments.time))?;
    let mut file = BookFile::open(game, &arguments.out)?;
    let before = file.book.positions();
    let watch = |_| is_over();
    let mut analyst = Analyst::new(game, player, threads, &is_over, &watch)?;

    let mut queue = Queue::<G>::new();
    let is_wanted = |&side: &Side| arguments.side.is_none_or(|wanted| wanted == side);
    for side in [Side::White, Side::Black].into_iter().filter(is_wanted) {
        queue.push(Reached { state: game.start(), side, ply: 0, surprise: 0.0 });
    }
    let mut seen = HashSet::new();
    let mut saved = Instant::now();
    let mut is_complete = true;
    while let Some(Reached { state, side, ply, surprise }) = queue.pop() {
        let is_own_turn = game.mover(&state) == side;
        if !seen.insert((game.canonical(&state).0, is_own_turn)) {
            continue;
        }
        if is_own_turn
            && !is_over()
            && file.book.moves(game, &state).is_empty()
            && let Some(entry) = analyst.study(&state, ply)?
        {
            file.add(game, &state, &entry);
        }
        if is_over() {
            is_complete = false;
            break;
        }
        let chances = match is_own_turn {
            true => evenly(file.book.moves(game, &state)),
            false => analyst.likely_moves(&state)?,
        };
        for (choice, chance) in chances {
            let state = game.after(&state, choice);
            if study::needs_a_book(game, &state) {
                queue.push(Reached {
                    state,
                    side,
                    ply: ply + 1,
                    surprise: surprise - chance.min(1.0).ln(),
                });
            }
        }
        if saved.elapsed() >= SAVE_INTERVAL {
            saved = Instant::now();
            file.save()?;
            let time = console::duration(began.elapsed().as_secs_f64());
            console::say(format!("{time}  {} positions", file.book.positions()));
        }
    }
    file.save()?;
    is_complete &= !queue.is_cut;

    let positions = file.book.positions();
    let added = positions - before;
    let out = arguments.out.display();
    if positions == 0 {
        let cause = if is_complete {
            "the solver in search needs no book on this board"
        } else {
            "the time was too short for one position"
        };
        refuse!("{cause}, so {out} was not written");
    }
    let next = if is_complete { "It is complete" } else { "The same command adds more" };
    let text = format!(
        "{out} has {positions} positions, of which {added} are new. {next}.\nA player takes it as book={out}."
    );
    let json = json!({ "out": out.to_string(), "positions": positions, "added": added, "complete": is_complete });
    Ok(Output::new(text, json))
}

fn evenly<M>(moves: Vec<M>) -> Vec<(M, f32)> {
    let chance = 1.0 / moves.len() as f32;
    moves.into_iter().map(|choice| (choice, chance)).collect()
}
