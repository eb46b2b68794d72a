use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use sparring_arena::rating::{self, Candidate, Ledger, Tournament};
use sparring_arena::{Limit, Player, PlayerSpec, Source, TunedPlayer};
use sparring_checkpoints::{RunFolder, Series};
use sparring_games::{Game, refuse};
use sparring_training::{Machine, thread_pool};

use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::players::{Loaded, choose_game};
use crate::signals;

const DEFAULT_LIMIT: Limit = Limit::Count(rating::SIMULATIONS);
/// A player's games are spread over about this many opponents.
const MEETINGS_EACH: u64 = 4;

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    /// A run stands for all its checkpoints. Networks search 16 simulations unless told otherwise
    #[arg(value_name = "RUN|PLAYER", required = true)]
    players: Vec<PlayerSpec>,
    /// [default: what the networks were trained on]
    #[arg(long)]
    game: Option<String>,
    /// Games that each player should have, counting earlier calls
    #[arg(long, value_name = "N", default_value_t = 200)]
    games: u64,
    /// Where games are remembered [default: ratings.jsonl in the first run, or in runs/]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineOptions,
}

pub struct Entry {
    loaded: Loaded,
    /// For a checkpoint of the run that keeps the results.
    step: Option<u64>,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let machine = arguments.machine.resolve()?;
    let (mut entries, mut home) = (Vec::new(), None::<RunFolder>);
    for spec in &arguments.players {
        match &spec.source {
            Source::Network(path) if Path::new(path).is_dir() => {
                let run = RunFolder::open(Path::new(path))?;
                let is_home = home.get_or_insert(run.clone()).root() == run.root();
                entries.extend(checkpoints(catalog, &run, spec, is_home, &machine)?);
            }
            _ => entries.push(Entry {
                loaded: Loaded::new(catalog, spec, &machine, DEFAULT_LIMIT)?,
                step: None,
            }),
        }
    }
    let game = choose_game(
        catalog,
        arguments.game.as_deref(),
        &entries.iter().map(|entry| &entry.loaded).collect::<Vec<_>>(),
    )?;
    let results = arguments.results.clone().or(home.map(|run| run.ratings()));
    let results = results.unwrap_or_else(|| "runs/ratings.jsonl".into());
    let mut ledger = Ledger::open(&results, &game.to_string())?;
    let played = game.commands().rate(&entries, &mut ledger, arguments.games, &machine)?;
    Ok(summarise(&entries, &ledger, played))
}

fn checkpoints(
    catalog: &dyn Catalog,
    run: &RunFolder,
    spec: &PlayerSpec,
    is_home: bool,
    machine: &Machine,
) -> Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for step in run.numbers(Series::Checkpoints)? {
        let Some(checkpoint) = run.read_checkpoint(step, &mut console::warn)? else { continue };
        let mut loaded =
            Loaded::from_checkpoint(catalog, &checkpoint, spec, machine, DEFAULT_LIMIT)?;
        let (path, TunedPlayer { player, parameters, .. }) =
            (run.path(Series::Checkpoints, step), &mut loaded.player);
        let limit = spec.limit.map(|limit| format!(",{limit}")).unwrap_or_default();
        player.name = format!("{}{limit}{}", path.display(), parameters.changes());
        entries.push(Entry { loaded, step: is_home.then_some(step) });
    }
    if entries.is_empty() {
        refuse!("{} has no usable checkpoint", run.root().display());
    }
    Ok(entries)
}

/// Returns how many games were played.
pub fn play<G: Game>(
    game: &G,
    entries: &[Entry],
    ledger: &mut Ledger,
    games_each: u64,
    machine: &Machine,
) -> Result<u64> {
    let (stop, pool) = (&signals::watch()?, &*thread_pool(machine.threads)?);
    let candidate =
        |entry: &Entry| Candidate { player: entry.loaded.player.clone(), step: entry.step };
    let candidates = &entries.iter().map(candidate).collect::<Vec<_>>();
    let games_per_meeting = games_each.div_ceil(MEETINGS_EACH);
    let tournament = Tournament { game, candidates, games_each, games_per_meeting, pool, stop };
    let owed = |ledger: &Ledger| -> u64 {
        candidates
            .iter()
            .map(|c| games_each.saturating_sub(ledger.games_of(&c.player.identity())))
            .sum()
    };
    let (total, mut played) = (owed(ledger), 0);
    let bar = console::progress_bar(total, "{bar:30} {percent}%  {eta} left");
    while let Some(tally) = tournament.play_next(ledger)? {
        played += tally.games();
        for ((player, reason), count) in &tally.forfeits {
            let name =
                ledger.meetings().last().map_or("", |meeting| &meeting.players[*player].name);
            bar.suspend(|| console::warn(format!("{name} forfeited {count}: {reason}")));
        }
        bar.set_position(total - owed(ledger));
    }
    Ok(played)
}

fn summarise(entries: &[Entry], ledger: &Ledger, played: u64) -> Output {
    let (ratings, anchor) = (ledger.ratings(), TunedPlayer::from(Player::random()));
    let mut field = vec![(&anchor, false)];
    for Entry { loaded, .. } in entries {
        if field.iter().all(|(known, _)| known.identity() != loaded.player.identity()) {
            field.push((&loaded.player, loaded.game.is_some()));
        }
    }
    let rate = |(player, is_network): (&TunedPlayer, bool)| {
        let identity = player.identity();
        Some((
            player.name.clone(),
            is_network,
            ratings.of(&identity)?,
            ledger.games_of(&identity),
            identity,
        ))
    };
    let mut rated: Vec<_> = field.into_iter().filter_map(rate).collect();
    rated.sort_by(|a, b| b.2.elo.total_cmp(&a.2.elo));
    let best = rated.iter().find(|row| row.1).or(rated.first());

    let mut rows =
        vec![["player", "Elo (95%)", "behind the best", "games"].map(String::from).to_vec()];
    let mut players = Vec::new();
    for (name, _, elo, games, identity) in &rated {
        let gap = best
            .filter(|best| best.4 != *identity)
            .and_then(|best| ratings.difference(identity, &best.4));
        let gap = gap.map(|gap| gap.to_string()).unwrap_or_default();
        rows.push(vec![name.clone(), elo.to_string(), gap, games.to_string()]);
        players.push(console::joined(json!({ "player": name, "games": games }), json!(elo)));
    }
    let best = best.map(|row| row.0.as_str());
    let text = format!(
        "{}{played} new games. Best: {}",
        console::table(&rows, false),
        best.unwrap_or("none")
    );
    Output::new(
        text,
        json!({ "players": players, "best": best, "anchor": anchor.name, "new_games": played }),
    )
}
