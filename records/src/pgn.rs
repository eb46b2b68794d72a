//! Stored games as PGN, with search's values.

use std::path::Path;

use anyhow::{Context, Result};
use sparring_formats::pgn::{self, Note, Tags};
use sparring_games::solver::Prove;
use sparring_games::{Game, GameLine, Side, Solution};
use sparring_search::{Value, Wdl};
use sparring_storage::Seal;

use crate::{Record, StoredGames, Totals};

const MATE_BUDGET: u32 = 200;
const SEAL: Seal = Seal { marker: "[SparringGames \"" };

/// `watch` is called for each game, and may fail to end the work.
pub fn write_pgn<G: Game>(
    game: &G,
    mut games: StoredGames,
    out: &Path,
    watch: &dyn Fn() -> Result<()>,
) -> Result<Totals> {
    let mut destination = SEAL.claim(out, "an earlier export of games")?;
    let mut draft = destination.draft()?;
    let mut totals = Totals::default();
    while let Some(record) = games.next_game()? {
        watch()?;
        totals.add(&record);
        draft.write(to_pgn(game, &record, totals.games)?.as_bytes())?;
    }
    SEAL.apply(&mut draft.file()).with_context(|| format!("cannot write {}", out.display()))?;
    destination.commit(draft).map(|()| totals)
}

/// A move that search chose is followed by the value that it found.
fn to_pgn<G: Game>(game: &G, record: &Record, round: u64) -> Result<String> {
    let replayed = record.replay(game)?;
    let mut notes = vec![Vec::new(); 1 + replayed.moves.len()];
    let states = replayed.states(game);
    for target in &record.targets {
        let Some(search) = target.search else { continue };
        let value = Value::new(search.mover, target.value.into());
        let after = &states[1 + usize::from(target.ply)];
        let mate_plies = search.proved.then(|| mate_plies(game, after, value)).flatten();
        let comment = evaluation(game, value, mate_plies);
        let proved = if search.proved { " proved" } else { "" };
        notes[1 + usize::from(target.ply)].push(Note::Comment(comment + proved));
    }
    let step = record.targets.iter().rev().find_map(|target| target.search?.network_step);
    let player = step.map_or("?".into(), |step| format!("Sparring, step {step}"));
    let mut tags = Tags::roster("Sparring training", round, [player.clone(), player]);
    if record.outcome.is_none() {
        tags.set("Termination", "unterminated");
    }
    if round == 1 {
        tags.set_last(SEAL.tag(), Seal::BLANK);
    }
    let line = GameLine { start: replayed.start, moves: replayed.moves };
    Ok(pgn::write(game, tags, &line, record.outcome, &notes))
}

/// The length of the mate by which the winner of a proved `value` wins from `state`, if the game's solver
/// finds it again. Only a game whose solver looks for nothing but mates has them.
fn mate_plies<G: Game>(game: &G, state: &G::State, value: Value) -> Option<u16> {
    if !game.prover().finds_only_short_wins() {
        return None;
    }
    let ended = game.ending(state).map(|outcome| Solution { outcome, plies: 0 });
    let solution = ended.or_else(|| game.solve(state, &game.moves(state), MATE_BUDGET))?;
    (value.seen_by(solution.outcome.winner?).advantage() > 0.0).then_some(solution.plies)
}

/// Formats a value for a PGN comment, from White's view: in pawns, as WDL in thousandths, and as a margin. If
/// the winner is known to mate within `mate_plies`, the moves to mate replace the pawns.
pub fn evaluation<G: Game>(game: &G, value: Value, mate_plies: Option<u16>) -> String {
    let wdl: Wdl = value.seen_by(Side::White);
    let score = match mate_plies.map(|plies| i32::from(plies.div_ceil(2))) {
        Some(moves) => format!("#{}", if wdl.advantage() > 0.0 { moves } else { -moves }),
        None => format!("{:.2}", f64::from(wdl.centipawns()) / 100.0),
    };
    let [win, draw, loss] = wdl.permille();
    let margin = (game.shape().max_margin > 0).then(|| format!(" [%margin {:.1}]", wdl.margin));
    format!("[%eval {score}] [%wdl {win} {draw} {loss}]{}", margin.unwrap_or_default())
}
