mod annotated;
mod page;
mod person;
mod puzzles;
mod summary;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::json;
use sparring_arena::analysis::analyse;
use sparring_arena::{Limit, Player, PlayerSpec, Role};
use sparring_errors::{BadInput, refuse};
use sparring_formats::pgn::{self, Entry};
use sparring_formats::text;
use sparring_games::{Explain, Game, GameLine, Side};
use sparring_player::review::Reviewer;
use sparring_search::Stop;
use sparring_storage::Destination;

use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::{MachineOptions, extension};
use crate::players::{self, game_of_entry, replay};
use crate::{html, signals};

const SIMULATIONS: u32 = 400;
/// The games are limited, because every review stays in memory until the last is done.
const MOST_GAMES: usize = 1000;
const NAMES_SUGGESTED: usize = 10;

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    player: PlayerSpec,
    #[arg(value_name = "FILE.pgn")]
    file: PathBuf,
    /// Write the games with annotations, or a page with a board to step through
    #[arg(long, value_name = "FILE.pgn|FILE.html")]
    out: Option<PathBuf>,
    /// Review only this person's games, and sum them up by phase and by opening
    #[arg(long = "player", value_name = "NAME")]
    person: Option<String>,
    /// Write the mistakes, or only that person's, as a table for `puzzles` and the page
    #[arg(long, value_name = "FILE.tsv")]
    puzzles: Option<PathBuf>,
    /// For games without a Variant tag, and those that could be chess [default: what the network was trained on]
    #[arg(long)]
    game: Option<String>,
    #[command(flatten)]
    machine: MachineOptions,
}

/// One game's review, in each of its forms.
pub struct Reviewed {
    summary: String,
    json: serde_json::Value,
    pgn: String,
    html: String,
    part: Option<person::Part>,
    puzzles: Vec<String>,
}

pub struct Request<'a> {
    entry: &'a Entry,
    /// Whether `--game` was given.
    is_game_named: bool,
    /// Whether its review is the first of the output.
    is_first: bool,
    /// The side of the person whom `--player` names.
    side: Option<Side>,
    wants_puzzles: bool,
}

enum Out {
    Page(html::Page),
    Pgn(Destination),
}

impl Out {
    fn claim(out: &Path) -> Result<Self> {
        match extension(out).as_str() {
            "html" | "htm" => html::Page::claim(out, html::Kind::REVIEW).map(Self::Page),
            "pgn" => annotated::SEAL.claim(out, "an earlier review").map(Self::Pgn),
            _ => refuse!("--out ends in .pgn or .html, and {} does not", out.display()),
        }
    }
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let Arguments { player, file, out, person, puzzles, game, machine } = arguments;
    let entries = read_entries(file)?;
    let side_in = |entry: &Entry| entry.side_of(person.as_ref()?);
    let chosen: Vec<_> =
        entries.iter().filter(|entry| person.is_none() || side_in(entry).is_some()).collect();
    if let Some(name) = person.as_ref().filter(|_| chosen.is_empty() && !entries.is_empty()) {
        let names = entries.iter().flat_map(|entry| ["White", "Black"].map(|tag| entry.tag(tag)));
        let names: BTreeSet<&str> = names.flatten().take(NAMES_SUGGESTED).collect();
        let names = Vec::from_iter(names).join(", ");
        refuse!(
            "no game in {} has '{name}' as White or Black; the first have: {names}",
            file.display()
        );
    }
    let table =
        puzzles.as_ref().map(|path| puzzles::SEAL.claim(path, "a table of an earlier review"));
    let table = table.transpose()?;
    let claimed = out.as_deref().map(Out::claim).transpose()?;
    let player =
        players::load(player, Role::Analyst, &machine.resolve()?, Limit::Count(SIMULATIONS))?;
    let stop = signals::watch()?;
    let mut reviews = Vec::new();
    let mut skipped = Vec::new();
    for &entry in &chosen {
        let request = Request {
            entry,
            is_game_named: game.is_some(),
            is_first: reviews.is_empty(),
            side: side_in(entry),
            wants_puzzles: table.is_some(),
        };
        let game = game_of_entry(catalog, &player, game.as_deref(), entry);
        match game.and_then(|game| game.commands().review(&player, &request, &stop)) {
            Ok(review) => reviews.push(review),
            Err(_) if stop() => break,
            Err(error) => {
                let place = format!("{}: line {}", file.display(), entry.line);
                skipped.push(error.downcast::<BadInput>()?.at(place));
            }
        }
    }
    match skipped.first() {
        _ if !reviews.is_empty() => {}
        _ if stop() => bail!("stopped before the first game was reviewed"),
        Some(first) => return Err(first.clone().into()),
        None => refuse!("{} holds no game", file.display()),
    }
    skipped.iter().for_each(|error| console::warn(format!("{error}; skipped")));

    let all = |form: fn(&Reviewed) -> &str| reviews.iter().map(form).collect::<String>();
    let mut text = all(|review| &review.summary);
    let parts: Vec<_> = reviews.iter().filter_map(|review| review.part.as_ref()).collect();
    let summed = person.as_ref().map(|name| person::sum_up(name, &parts));
    text.extend(summed.as_ref().map(|summed| summed.text.as_str()));
    let puzzle_count = reviews.iter().map(|review| review.puzzles.len()).sum::<usize>();
    if let Some(mut table) = table {
        table.write(&puzzles::table(reviews.iter().flat_map(|review| &review.puzzles)))?;
        text += &format!("Wrote {puzzle_count} puzzles to {}.\n", table.path().display());
    }
    if let Some((out, claimed)) = out.as_ref().zip(claimed) {
        let is_input =
            out.canonicalize().is_ok_and(|out| file.canonicalize().is_ok_and(|it| it == out));
        if is_input && reviews.len() < entries.len() {
            refuse!(
                "{} would lose the games that were not reviewed; give another --out",
                out.display()
            );
        }
        match claimed {
            Out::Page(mut page) => page.write(&all(|review| &review.html))?,
            Out::Pgn(mut file) => {
                file.write(&annotated::SEAL.applied_to(all(|review| &review.pgn)))?;
            }
        }
        text += &format!("Wrote {}.\n", out.display());
    }
    if stop() {
        text += &format!("Stopped after {} of {} games.\n", reviews.len(), chosen.len());
    }
    let games: Vec<_> = reviews.into_iter().map(|review| review.json).collect();
    let skipped: Vec<_> = skipped.into_iter().map(|error| error.0).collect();
    Ok(Output::new(
        text,
        json!({ "games": games, "skipped": skipped, "interrupted": stop(),
            "player": summed.map(|summed| summed.json), "puzzles": puzzles.as_ref().map(|_| puzzle_count),
        }),
    ))
}

fn read_entries(file: &Path) -> Result<Vec<Entry>, BadInput> {
    let in_file = |error: BadInput| error.at(file.display());
    let mut games = pgn::Reader::new(text::open(file)?).map_err(in_file)?;
    let entries = std::iter::from_fn(|| games.next_game().transpose()).take(MOST_GAMES + 1);
    let entries: Vec<_> = entries.collect::<Result<_, _>>().map_err(in_file)?;
    if entries.len() > MOST_GAMES {
        refuse!("{} has more than {MOST_GAMES} games; split it", file.display());
    }
    Ok(entries)
}

pub fn review<G: Game>(
    game: &G,
    player: &Player,
    &Request { entry, is_game_named, is_first, side, wants_puzzles }: &Request<'_>,
    stop: Stop<'_>,
) -> Result<Reviewed> {
    let line = replay(game, entry, is_game_named)?;
    entry
        .tag("FEN")
        .and_then(|fen| game.explainer().fen_warning(fen))
        .into_iter()
        .for_each(console::warn);
    if line.moves.is_empty() {
        refuse!("the game has no moves");
    }
    let mut agent = player.agent(game, 1, stop)?;
    agent.set_level(None);
    let bar = console::progress_bar(line.moves.len() as u64, "{bar:30} {pos}/{len} moves");
    let simulations = if let Limit::Count(count) = player.limit { count } else { SIMULATIONS };
    let simulations = simulations.clamp(SIMULATIONS, 100 * SIMULATIONS);
    let search = &mut |line: &GameLine<G>| {
        let analysis = analyse(game, &mut *agent, line, player.limit, 0, stop)?;
        anyhow::ensure!(!stop(), "stopped");
        Ok(analysis)
    };
    let mut reviewer = Reviewer::new(game, line, simulations)?;
    while reviewer.moves_left() > 0 {
        reviewer.step(search)?;
        bar.inc(1);
    }
    let review = reviewer.finish();
    let puzzles = wants_puzzles.then(|| puzzles::rows(game, &review, side, simulations, search));
    let facts =
        json!({ "game": game.name(), "white": entry.tag("White"), "black": entry.tag("Black") });
    Ok(Reviewed {
        summary: summary::write(game, entry, &review),
        json: console::joined(facts, review.to_json()),
        pgn: annotated::write(game, entry, &review, &player.name, is_first),
        html: page::write(game, entry, &review),
        part: side.map(|side| person::Part::of(game, entry, &review, side)),
        puzzles: puzzles.transpose()?.unwrap_or_default(),
    })
}
