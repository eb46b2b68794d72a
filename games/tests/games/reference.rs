use std::fs::File;

use sparring_formats::{openings, pgn};
use sparring_games::{Crazyhouse, Game, GameSpec, perft, with_game};

use crate::reference_data::{file, rows};

#[test]
fn perft_of_the_clobber_family() {
    for row in rows("clobber/perft.tsv") {
        let spec = row["game"].parse::<GameSpec>().unwrap().sized_for(&row["fen"]).unwrap();
        let depth = row["depth"].parse().unwrap();
        let nodes =
            with_game!(spec, game => perft(&game, &game.parse_fen(&row["fen"]).unwrap(), depth));
        assert_eq!(nodes.to_string(), row["nodes"], "{row:?}");
    }
}

#[test]
fn the_clobber_solver_agrees_with_published_and_solved_positions() {
    for (name, column) in [("published", "mover"), ("solved-clobber-10x10", "value")] {
        let rows = rows(&format!("clobber/{name}.tsv"));
        let mut solved = 0;
        for row in &rows {
            let spec = row["game"].parse::<GameSpec>().unwrap().sized_for(&row["fen"]).unwrap();
            let wins = with_game!(spec, game => {
                let state = game.parse_fen(&row["fen"]).unwrap();
                let solution = game.solve(&state, &game.moves(&state), 1000);
                solution.map(|solution| solution.outcome.winner == Some(game.mover(&state)))
            });
            assert!(wins.is_none_or(|wins| wins == (row[column] == "win")), "{row:?}");
            solved += usize::from(wins.is_some());
        }
        assert!(solved >= rows.len() / 4, "{name}: {solved}");
    }
}

#[test]
fn connect_four_has_the_results_of_solved_endgames() {
    /// The mover's result under best play: 1, 0 or −1.
    fn minimax<G: Game>(game: &G, state: &G::State) -> i16 {
        if let Some(outcome) = game.ending(state) {
            return outcome.score(game.mover(state));
        }
        let results =
            game.moves(state).into_iter().map(|it| -minimax(game, &game.after(state, it)));
        results.max().unwrap()
    }
    let game = sparring_games::ConnectFour::default();
    for row in rows("connect-four/end-easy.tsv") {
        let columns = row["columns"].matches(char::is_numeric);
        let state = columns.fold(game.start(), |state, column| {
            game.after(&state, game.parse_move(&state, column).unwrap())
        });
        assert_eq!(game.fen(&state), row["fen"]);
        if row["columns"].len() >= 32 {
            let result = ["loss", "draw", "win"][(minimax(&game, &state) + 1) as usize];
            assert_eq!(result, row["value"], "{row:?}");
        }
    }
}

#[test]
fn perft_of_crazyhouse() {
    for row in rows("crazyhouse/perft.tsv") {
        let state = Crazyhouse.parse_fen(&row["fen"]).unwrap();
        assert_eq!(
            perft(&Crazyhouse, &state, row["depth"].parse().unwrap()).to_string(),
            row["nodes"],
            "{row:?}"
        );
    }
}

#[test]
fn awkward_positions() {
    for row in rows("crazyhouse/cases/positions.tsv") {
        let moves = Crazyhouse
            .parse_fen(&row["fen"])
            .map(|state| Crazyhouse.moves(&state).len().to_string());
        assert_eq!(moves.unwrap_or("refuse".into()), row["legal_moves"], "{row:?}");
    }
}

#[test]
fn real_games_are_read_to_their_final_positions() {
    let game = &Crazyhouse;
    for expected in rows("crazyhouse/games/expected.tsv").chunk_by(|a, b| a["file"] == b["file"]) {
        let path = file(&format!("crazyhouse/games/{}", expected[0]["file"])).unwrap();
        let mut reader = pgn::Reader::new(File::open(path).unwrap()).unwrap();
        for row in expected {
            let entry = reader.next_game().unwrap().unwrap();
            assert_eq!(
                entry.result().map_or("*", |outcome| outcome.pgn()),
                row["result"],
                "{row:?}"
            );
            assert_eq!(entry.other_variant(game).is_none(), row["status"] == "ok", "{row:?}");
            if row["status"] == "ok" {
                let line = entry.replay(game).unwrap();
                let end = line.position(game);
                let recorded = game.parse_fen(&row["final_fen"]).unwrap();
                assert_eq!(line.moves.len().to_string(), row["plies"], "{row:?}");
                // Programs disagree on whether a drop resets the halfmove clock, which no rule uses.
                let fields =
                    |state| game.fen(state).split(' ').take(4).collect::<Vec<_>>().join(" ");
                assert_eq!(fields(&end), fields(&recorded), "{row:?}");
                let ending = game
                    .ending(&end)
                    .map_or("none", |end| end.winner.map_or("threefold", |_| "checkmate"));
                assert_eq!(ending, row["board_end"], "{row:?}");
            }
        }
        assert!(reader.next_game().unwrap().is_none(), "{} has more games", expected[0]["file"]);
    }
}

#[test]
fn every_book_loads() {
    for (spec, name, openings) in [
        ("clobber", "clobber/openings-5x6.epd", 1000),
        ("clobber:10x10", "clobber/openings-10x10.epd", 1000),
        ("crazyhouse", "crazyhouse/openings.epd", 1000),
        ("crazyhouse", "crazyhouse/games/openings-50.pgn", 50),
        ("crazyhouse", "crazyhouse/games/openings-81-no-terminator.pgn", 81),
    ] {
        let Some(path) = file(name) else { continue };
        with_game!(spec.parse::<GameSpec>().unwrap(), game => {
            let book = openings::read(&game, &path, Game::parse_fen, &mut drop).unwrap();
            assert_eq!((book.openings.len(), book.skipped), (openings, Vec::new()), "{name}");
        });
    }
}
