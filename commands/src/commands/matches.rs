use std::ops::ControlFlow;
use std::path::PathBuf;
use std::time::Instant;

use anyhow::Result;
use serde_json::json;
use sparring_arena::stats::{Sprt, Verdict};
use sparring_arena::{Ending, GameReport, Limit, Match, Player, PlayerSpec, Role, Tally};
use sparring_formats::pgn::{self, Tags};
use sparring_games::{Game, Side};
use sparring_training::thread_pool;

use super::match_pgn::MatchFile;
use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::players::{self, choose_game};
use crate::{positions, signals};

const DEFAULT_GAMES: u64 = 100;
const DEFAULT_SPRT_GAMES: u64 = 100_000;

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    /// Results are given for this player
    #[arg(value_name = "PLAYER")]
    first: PlayerSpec,
    #[arg(value_name = "PLAYER")]
    second: PlayerSpec,
    /// [default: what the networks were trained on]
    #[arg(long)]
    game: Option<String>,
    /// Each opening is played with both colours [default: 100, or 100000 with --sprt]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..=100_000_000))]
    games: Option<u64>,
    /// A book in EPD, FEN or PGN; or random layouts [default: a few random moves]
    #[arg(long, value_name = "FILE|random")]
    openings: Option<PathBuf>,
    /// Stop once the difference is shown to be at most ELO0 or at least ELO1
    #[arg(long, value_name = "ELO0,ELO1", allow_hyphen_values = true)]
    sprt: Option<Sprt>,
    /// Add the games to this file
    #[arg(long, value_name = "FILE")]
    pgn: Option<PathBuf>,
    /// Chooses the openings
    #[arg(long, value_name = "N", default_value_t = 0)]
    seed: u64,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let machine = arguments.machine.resolve()?;
    let load = |spec| players::load(spec, Role::Competitor, &machine, Limit::Count(200));
    let first = load(&arguments.first)?;
    let second = load(&arguments.second)?;
    let game = choose_game(catalog, arguments.game.as_deref(), &[&first, &second])?;
    game.commands().play_match([&first, &second], machine.threads, arguments)
}

pub fn play<G: Game>(
    game: &G,
    players: [&Player; 2],
    threads: usize,
    arguments: &Arguments,
) -> Result<Output> {
    let Arguments { games, openings, sprt, pgn, seed, .. } = arguments;
    let stop = signals::watch()?;
    let pool = thread_pool(threads)?;
    let (openings, skipped) = positions::openings(game, openings.as_deref(), *seed)?;
    let mut pgn = pgn.as_deref().map(MatchFile::open).transpose()?;
    let games = games.unwrap_or(if sprt.is_some() { DEFAULT_SPRT_GAMES } else { DEFAULT_GAMES });
    let bar = console::progress_bar(games, "{bar:30} {pos}/{len} games  {msg}");
    let mut tally = Tally::default();
    let mut verdict = None;
    let began = Instant::now();
    let pairing = Match { game, players, games, seed: *seed, pool: &pool, stop: &stop };
    let evaluations = pairing.play(openings, &mut |report| {
        tally.add(game, &report);
        if let Some(file) = &mut pgn {
            file.add(&game_text(game, players, &report))?;
        }
        bar.inc(1);
        bar.set_message(format!("+{} ={} -{}", tally.wins, tally.draws, tally.losses));
        verdict = verdict.or_else(|| sprt.and_then(|sprt| sprt.verdict(&tally.pairs)));
        let is_stuck = sprt.is_some() && tally.is_only_repeating();
        Ok(if verdict.is_some() || is_stuck {
            ControlFlow::Break(())
        } else {
            ControlFlow::Continue(())
        })
    })?;
    drop(bar);

    let mut output = summarise(game, players, &tally);
    let seconds = began.elapsed().as_secs_f64();
    let more = json!({
        "openings_skipped": skipped, "interrupted": stop(),
        "seconds": seconds, "evals_per_second": evaluations as f64 / seconds,
    });
    output.json = console::joined(output.json, more);
    if let Some(sprt) = sprt {
        let ratio = sprt.log_likelihood_ratio(&tally.pairs);
        let finding = match verdict {
            Some(Verdict::H0) => {
                format!("H0, the difference is {} Elo rather than {}", sprt.elo0, sprt.elo1)
            }
            Some(Verdict::H1) => {
                format!("H1, the difference is {} Elo rather than {}", sprt.elo1, sprt.elo0)
            }
            None => "undecided".into(),
        };
        output.text += &format!("SPRT: {finding} (LLR {ratio:.2}, bounds ±{:.2})\n", Sprt::BOUND);
        output.json["sprt"] =
            console::joined(json!(sprt), json!({ "llr": ratio, "verdict": verdict }));
    }
    if stop() {
        output.text += &format!("Stopped after {} of {games} games.\n", tally.games());
    }
    Ok(output)
}

fn game_text<G: Game>(game: &G, players: [&Player; 2], report: &GameReport<G>) -> String {
    let name = |side| players[usize::from(side != report.first_side)].name.clone();
    let mut tags =
        Tags::roster("Sparring match", report.index + 1, [Side::White, Side::Black].map(name));
    match &report.ending {
        Ending::OnTheBoard => {}
        Ending::LengthLimit => tags.set("Termination", "adjudication"),
        Ending::Forfeit(player, why) => {
            tags.set("Termination", format!("{} {}", players[*player].name, why.0))
        }
    }
    pgn::write(game, tags, &report.line, Some(report.outcome), &[])
}

fn summarise<G: Game>(game: &G, players: [&Player; 2], tally: &Tally) -> Output {
    let Tally { wins, draws, losses, repeated, at_length_limit, .. } = *tally;
    let games = tally.games();
    let elo = tally.elo();
    let score = tally.score();
    let mut text = format!("{} against {} at {}\n", players[0].name, players[1].name, game.name());
    text += &format!(
        "{games} games: {wins} wins, {draws} draws, {losses} losses ({})\n",
        console::percent(score)
    );
    text += &format!("Elo {elo} at 95%\n");
    let mean_margin = tally.margin_total as f64 / games.max(1) as f64;
    if game.shape().max_margin > 0 {
        text += &format!("Mean margin {mean_margin:+.2}\n");
    }
    if at_length_limit > 0 {
        text += &format!("{at_length_limit} games reached the length limit and count as draws.\n");
    }
    if repeated > 0 {
        text += &format!(
            "{repeated} games repeated an earlier one move for move; more openings would help.\n"
        );
    }
    let mut forfeits = Vec::new();
    for ((player, reason), count) in &tally.forfeits {
        let name = &players[*player].name;
        text += &format!("{name} forfeited {count}: {reason}\n");
        forfeits.push(json!({ "player": name, "reason": reason, "games": count }));
    }
    let counts = json!({
        "game": game.name(), "games": games, "wins": wins, "draws": draws, "losses": losses, "score": score,
        "pentanomial": tally.pairs, "pairs": tally.pairs,
        "mean_margin": mean_margin, "repeated": repeated,
        "at_length_limit": at_length_limit, "forfeits": forfeits,
    });
    Output::new(text, console::joined(counts, json!(elo)))
}
