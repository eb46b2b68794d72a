mod field;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;
use sparring_arena::rating::{Candidate, Ledger, Tournament, Venue, usual_search};
use sparring_arena::{Player, PlayerSpec};
use sparring_games::Game;
use sparring_training::{Machine, thread_pool};

use self::field::Entry;
pub use self::field::Field;
use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::players::choose_game;
use crate::{positions, signals};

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
    /// Where games are remembered [default: ratings.jsonl in each run, or else in runs/]
    #[arg(long, value_name = "FILE")]
    results: Option<PathBuf>,
    /// A book; random layouts; or a few random moves [default: as the runs were trained]
    #[arg(long, value_name = "FILE|random|standard")]
    openings: Option<PathBuf>,
    #[command(flatten)]
    machine: MachineOptions,
}

#[derive(Default)]
pub struct Request<'a> {
    pub games_each: u64,
    /// What each run's checkpoint after equal time is owed against those of the other runs.
    pub rival_games: u64,
    pub results: Option<&'a Path>,
    pub openings: Option<&'a Path>,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let Arguments { players, game, games, results, openings, machine } = arguments;
    let results = results.as_deref();
    let openings = openings.as_deref();
    let request = Request { games_each: *games, rival_games: *games, results, openings };
    rate(catalog, players, game.as_deref(), &request, &machine.resolve()?)
}

pub fn rate(
    catalog: &dyn Catalog,
    players: &[PlayerSpec],
    game: Option<&str>,
    request: &Request<'_>,
    machine: &Machine,
) -> Result<Output> {
    let field = Field::load(players, machine)?;
    let players: Vec<_> = field.entries.iter().map(|entry| &entry.player).collect();
    choose_game(catalog, game, &players)?.commands().rate(&field, request, machine)
}

/// The games go into the first run's ledger. It takes over those of the other runs before, and they
/// take over its games after, so that each run's own file tells how it stands.
pub fn rate_field<G: Game>(
    game: &G,
    field: &Field,
    request: &Request<'_>,
    machine: &Machine,
) -> Result<Output> {
    let as_trained = field.has_random_layouts.then_some(Path::new("random"));
    let (openings, _) = positions::openings(game, request.openings.or(as_trained), 0)?;
    let scale = &openings.scale();
    let mut others = Vec::new();
    let mut ledger = match (request.results, field.runs.first()) {
        (Some(file), _) => Ledger::open_checked(file, scale)?,
        (None, Some(first)) => Ledger::open(&first.ratings(), scale)?,
        (None, None) => Ledger::open(Path::new("runs/ratings.jsonl"), scale)?,
    };
    if request.results.is_none() {
        others.extend(field.runs.iter().enumerate().skip(1));
    }
    for (_, run) in &others {
        ledger.adopt(&Ledger::open(&run.ratings(), scale)?, &field.steps(0))?;
    }
    let mut ledger = ledger.focused(&field.searches(), &field.identities());
    let played = play(field, request, &openings, &mut ledger, machine);
    for (index, run) in others {
        if let Err(error) = Ledger::open(&run.ratings(), scale)?.adopt(&ledger, &field.steps(index))
        {
            console::warn(format!("{error:#}; its games are kept in the first run"));
        }
    }
    let mut output = summarise(&field.entries, &ledger, played?);
    let is_usual = request.results.is_none() && field.searches() == [usual_search()];
    let mut unaffected = BTreeSet::new();
    for run in &field.runs {
        let own_game = run.read_newest_checkpoint(&mut drop)?.description.game;
        if !is_usual || *scale != Ledger::scale_of_run(run, &own_game)? {
            unaffected.insert(run.root());
        }
    }
    for run in unaffected.into_iter().map(Path::display) {
        output.text +=
            &format!("\n{run}:best and its report go by plain `rate {run}`, not by this.");
    }
    Ok(output)
}

/// Returns how many games were played.
fn play(
    field: &Field,
    &Request { games_each, rival_games, .. }: &Request<'_>,
    venue: &dyn Venue,
    ledger: &mut Ledger,
    machine: &Machine,
) -> Result<u64> {
    let stop = &signals::watch()?;
    let pool = &*thread_pool(machine.threads)?;
    let candidate = |Entry { player, origin }: &Entry| Candidate {
        player: player.clone(),
        step: origin
            .filter(|origin| field.runs[origin.run].root() == field.runs[0].root())
            .map(|origin| origin.step),
    };
    let candidates = &field.entries.iter().map(candidate).collect::<Vec<_>>();
    let identities = field.identities();
    let games_per_meeting = games_each.div_ceil(MEETINGS_EACH);
    let tournament = Tournament { venue, candidates, games_each, games_per_meeting, pool, stop };
    let rivals = field.rivals();
    let others = field.runs.len().max(2) as u64 - 1;
    let owed_between = |ledger: &Ledger, pair: [usize; 2]| match pair.map(|at| &*identities[at]) {
        [a, b] if a == b => 0,
        pair => rival_games.div_ceil(others).saturating_sub(ledger.games_between(pair)),
    };
    let owed = |ledger: &Ledger| -> u64 {
        let each =
            identities.iter().map(|identity| games_each.saturating_sub(ledger.games_of(identity)));
        each.chain(rivals.iter().map(|&pair| 2 * owed_between(ledger, pair))).sum()
    };
    let total = owed(ledger);
    let mut played = 0;
    let bar = console::progress_bar(total, "{bar:30} {percent}%  {eta} left");
    while !stop() {
        let mut tally = tournament.play_next(ledger)?;
        if let (None, Some(&pair)) =
            (&tally, rivals.iter().find(|&&pair| owed_between(ledger, pair) > 0))
        {
            let meeting =
                Tournament { games_per_meeting: owed_between(ledger, pair), ..tournament };
            tally = meeting.play_between(pair.map(|at| &candidates[at]), ledger)?;
        }
        let Some(tally) = tally else { break };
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
    let ratings = ledger.ratings();
    let anchor = Player::random();
    let mut field = vec![(&anchor, false)];
    for Entry { player, .. } in entries {
        if field.iter().all(|(known, _)| known.identity() != player.identity()) {
            field.push((player, player.network().is_some()));
        }
    }
    let rate = |(player, is_network): (&Player, bool)| {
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
        let gap_text = gap.map(|gap| gap.to_string()).unwrap_or_default();
        rows.push(vec![name.clone(), elo.to_string(), gap_text, games.to_string()]);
        let player = json!({ "player": name, "games": games, "against_best": gap });
        players.push(console::joined(player, json!(elo)));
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
