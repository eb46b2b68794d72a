use anyhow::{Result, bail};
use serde_json::{Value, json};
use sparring_arena::{Agent, Limit, PlayerSpec, Reply, Stop, TunedPlayer, Turn};
use sparring_games::files::book::Opening;
use sparring_games::{Game, Side};
use sparring_search::{Line, Proof, Wdl};

use crate::catalog::Catalog;
use crate::console::{self, Output};
use crate::options::MachineOptions;
use crate::players::{Loaded, choose_game};
use crate::{AnyGame, signals};

const LINE_SHOWN: usize = 8;

#[derive(clap::Args)]
#[command(after_help = crate::options::GLOSSARY)]
pub struct Arguments {
    player: PlayerSpec,
    /// The position; it also gives the board size [default: the start]
    #[arg(long)]
    fen: Option<String>,
    /// [default: what the network was trained on]
    #[arg(long)]
    game: Option<String>,
    /// How many moves to show; JSON always has them all
    #[arg(long, value_name = "N", default_value_t = 5)]
    top: usize,
    #[command(flatten)]
    machine: MachineOptions,
}

pub fn run(catalog: &dyn Catalog, arguments: &Arguments) -> Result<Output> {
    let loaded =
        Loaded::new(catalog, &arguments.player, &arguments.machine.resolve()?, Limit::Count(800))?;
    let game = game_for(catalog, &loaded, arguments.game.as_deref(), arguments.fen.as_deref())?;
    game.commands().analyse(&loaded.player, arguments)
}

/// The game of one player, on the board of `fen` if there is one.
pub fn game_for(
    catalog: &dyn Catalog,
    loaded: &Loaded,
    asked: Option<&str>,
    fen: Option<&str>,
) -> Result<AnyGame> {
    let mut game = choose_game(catalog, asked, &[loaded])?;
    if let Some(fen) = fen {
        game = catalog.sized_for(&game, fen)?;
    }
    loaded.check_plays(&game).map(|()| game)
}

pub fn analyse<G: Game>(game: &G, player: &TunedPlayer, arguments: &Arguments) -> Result<Output> {
    let start =
        arguments.fen.as_ref().map_or_else(|| Ok(game.start()), |fen| game.parse_fen(fen))?;
    let (board, fen) = (game.diagram(&start), game.fen(&start));
    if let Some(outcome) = game.ending(&start) {
        let json = json!({ "fen": fen, "best_move": null, "moves": [], "outcome": outcome });
        return Ok(Output::new(format!("{board}\nThe game is over: {outcome}."), json));
    }
    let stop = signals::watch()?;
    let mut agent = player.agent(game, 1, &stop)?;
    agent.new_game(0, &start);
    let line = Opening { start, moves: Vec::new() };
    let best = ask(game, &mut *agent, &line, player.limit, &stop)?;
    let (start, mover) = (&line.start, game.mover(&line.start));

    let search = agent.search(0);
    let unsearched =
        || vec![Line { moves: vec![best], prior: 1.0, visits: 0, value: None, proof: None }];
    let lines = search.map_or_else(unsearched, |search| search.lines());
    let mut output = Output::new(
        format!("{board}\n\n"),
        json!({ "fen": fen, "best_move": game.uci(best), "moves": lines.iter().map(|line| line_json(game, start, line)).collect::<Vec<_>>() }),
    );
    if let Some(search) = search {
        output.text += &moves_table(game, start, &lines[..arguments.top.min(lines.len())]);
        output.json = console::joined(output.json, wdl_json(Some(search.value().seen_by(mover))));
        output.json["proof"] = proof_json(search.proof(), mover);
    }
    output.text += &format!("Best move: {}", game.san(start, best));
    Ok(output)
}

/// Waits for an agent's move in its only slot. If stopped, gives the best so far.
pub fn ask<G: Game>(
    game: &G,
    agent: &mut dyn Agent<G>,
    line: &Opening<G>,
    limit: Limit,
    stop: Stop<'_>,
) -> Result<G::Move> {
    let position = line.position(game);
    let turn = Turn::untimed(0, line, &position, limit, std::process::id().into());
    loop {
        match agent.think(&turn)? {
            Reply::Move(choice) => return Ok(choice),
            Reply::Forfeit(forfeit) => bail!("the engine {}", forfeit.0),
            Reply::Thinking => agent.flush()?,
        }
        if stop() {
            let so_far = agent.search(0).and_then(|search| search.best_move());
            return so_far.ok_or_else(|| anyhow::anyhow!("stopped before there was a move"));
        }
    }
}

pub fn moves_table<G: Game>(game: &G, state: &G::State, lines: &[Line<G::Move>]) -> String {
    let mover = game.mover(state);
    let mut rows = vec![
        ["move", "visits", "policy", "win", "draw", "loss", "margin", "proof", "line"]
            .map(String::from)
            .to_vec(),
    ];
    for line in lines {
        let seen = line.value.map(|value| value.seen_by(mover));
        let chance = |pick: fn(Wdl) -> f32| {
            seen.map_or("-".into(), |seen| console::percent(pick(seen).into()))
        };
        let mut state = state.clone();
        let mut written = line.moves.iter().take(LINE_SHOWN).map(|&choice| {
            let san = game.san(&state, choice);
            game.play(&mut state, choice);
            san
        });
        rows.push(vec![
            written.next().unwrap_or_default(),
            line.visits.to_string(),
            console::percent(line.prior.into()),
            chance(|seen| seen.win),
            chance(|seen| seen.draw),
            chance(|seen| seen.loss),
            seen.map_or("-".into(), |seen| format!("{:+.1}", seen.margin)),
            line.proof.map(|proof| proof_text(proof, mover)).unwrap_or_default(),
            written.collect::<Vec<_>>().join(" "),
        ]);
    }
    if game.shape().max_margin == 0 {
        rows.iter_mut().for_each(|row| drop(row.remove(6)));
    }
    console::table(&rows, true)
}

pub fn proved_result(proof: Proof, mover: Side) -> &'static str {
    proof.winner.map_or("draw", |winner| if winner == mover { "win" } else { "loss" })
}

fn proof_text(proof: Proof, mover: Side) -> String {
    let result = proved_result(proof, mover);
    match (proof.margin, proof.exact) {
        (0, _) if proof.winner.is_some() => format!("{result} within {} plies", proof.plies),
        (0, _) => result.into(),
        (margin, true) => format!("{result} by {margin}"),
        (margin, false) => format!("{result} by {margin} or more"),
    }
}

fn proof_json(proof: Option<Proof>, mover: Side) -> Value {
    json!(proof.map(|proof| {
        let Proof { margin, exact, plies, .. } = proof;
        json!({ "result": proved_result(proof, mover), "margin": margin, "exact": exact, "plies": plies })
    }))
}

fn wdl_json(seen: Option<Wdl>) -> Value {
    let [win, draw, loss, margin] =
        [0, 1, 2, 3].map(|index| seen.map(|seen| seen.to_array()[index]));
    json!({ "win": win, "draw": draw, "loss": loss, "margin": margin })
}

fn line_json<G: Game>(game: &G, state: &G::State, line: &Line<G::Move>) -> Value {
    let mover = game.mover(state);
    let moves: Vec<_> = line.moves.iter().map(|&choice| game.uci(choice)).collect();
    let fields = json!({
        "move": moves[0], "san": game.san(state, line.moves[0]), "visits": line.visits,
        "policy": line.prior, "proof": proof_json(line.proof, mover), "line": moves,
    });
    console::joined(fields, wdl_json(line.value.map(|value| value.seen_by(mover))))
}
