use proptest::prelude::*;
use sparring_formats::{pgn, puzzles};
use sparring_games::{Crazyhouse, Explain, Game, GameSpec, with_game};

#[test]
fn pockets_in_every_dialect() {
    let fen = |text: &str| {
        Crazyhouse.fen(&Crazyhouse.parse_fen(&format!("4k3/8/8/8/8/8/8/4K3{text}")).unwrap())
    };
    for full in [
        "[pNQ] w",
        "/QNp w - -",
        " [QNp] w - - 0 1",
        "[QNp] W - - bm Q@e2; id \"x\";",
        "[QNp]",
        " w - - 0 1 QNp",
        "[] w - - NQ p",
    ] {
        assert_eq!(fen(full), fen("[QNp] w - - 0 1"), "{full}");
    }
    for empty in ["[-] w", " w - - 0 1;", "/ w - -", "/- w"] {
        assert_eq!(fen(empty), fen("[] w - - 0 1"), "{empty}");
    }
}

#[test]
fn moves_as_people_write_them() {
    let state = Crazyhouse.parse_fen("4k3/P7/8/8/8/5N2/8/1N2K2R[PB] w K - 0 1").unwrap();
    for (uci, spellings) in [
        ("P@e4", &["@e4", "P@e4", "p@e4", "P @ e4"][..]),
        ("B@b5", &["B@b5+", "b@b5", "B @ b5 +"]),
        ("e1g1", &["O-O", "0-0", "o-o", "e1g1", "e1h1"]),
        ("a7a8n", &["a8=N", "a8N", "a7a8n", "A7A8N"]),
        ("b1d2", &["Nbd2!?", "b1-d2", "Nb1d2", "Nb1-d2", "nbd2"]),
        ("b1c3", &["nc3", "Nb1-c3"]),
    ] {
        for text in spellings {
            assert_eq!(Crazyhouse.uci(Crazyhouse.parse_move(&state, text).unwrap()), uci, "{text}");
        }
    }
    let state_with_bishop = Crazyhouse.parse_fen("4k3/8/8/8/8/8/8/1N2B2K w").unwrap();
    for (text, uci) in [("b1c3", "b1c3"), ("B1c3", "e1c3"), ("bc3", "e1c3")] {
        assert_eq!(Crazyhouse.uci(Crazyhouse.parse_move(&state_with_bishop, text).unwrap()), uci);
    }
    assert!(Crazyhouse.parse_move(&state, "Nd2").unwrap_err().0.contains("ambiguous"));
    for text in ["N@e4", "--", "0000", "a7a8k", ""] {
        assert!(Crazyhouse.parse_move(&state, text).is_err(), "{text}");
    }
}

#[test]
fn impossible_positions_are_refused_with_the_reason() {
    for (game, fen, reason) in [
        ("crazyhouse", "4k3/8/8/8/8/8/8/4K3[K] w", "king in its pocket"),
        ("crazyhouse", "P3k3/8/8/8/8/8/8/4K3 w", "first or last rank"),
        ("crazyhouse", "4k3/8/8/8/8/8/4R3/4K3 w", "not to move is in check"),
        ("crazyhouse", "8/8/8/8/8/8/8/4K3 w", "king is missing"),
        ("crazyhouse", "r3k3/8/8/8/8/8/8/4K3 w qi - 0 1", "'qi' is neither"),
        ("crazyhouse", "r3k3/8/8/8/8/8/8/4K3 w qg - 0 1", "no rook can castle from g8"),
        ("crazyhouse", "r3k3/8/8/8/8/8/8/4K3 w - - 0 1 [QN]", "'[QN]' is neither"),
        ("crazyhouse", "r3k3/8/8/8/8/8/8/4K3 w - - 0 1 white wins", "'white' is neither"),
        ("crazyhouse", "r3k3/8/8/8/8/8/8/4K3 w - - 0 1 7", "'7' is neither"),
        ("clobber:2x1", "Pp w - - 0 1 moves a1b1", "'moves' is neither"),
        ("clobber:2x2", "Pp/p w", "rank 2 has 2 squares"),
        ("clobber:2x2", "Pp/pP x", "side to move"),
        ("clobber:2x2", "PpP w", "the board is 3x1"),
        ("clobber:2x1", "P(2)p w", "no towers"),
        ("clobber:2x1", "99999999999999999999999 w", "more than 19"),
        ("san-jego:2x1", "P(0)p w", "height of 1 or more"),
        ("san-jego:2x1", "P(60000)p(60000) w", "the most is 510"),
        ("connect-four", "7/7/7/7/P6/1p5 w", "above a1, which is empty"),
        ("connect-four", "7/7/7/7/7/P6 w", "White cannot be to move with 1 stones against 0"),
        ("connect-four", "7/7/7/7/ppp4/PPPPp2 w", "four in a row already"),
        ("connect-four", "7/7/7/7/7/P(2)6 b", "no towers"),
    ] {
        let error =
            with_game!(game.parse::<GameSpec>().unwrap(), game => game.parse_fen(fen).unwrap_err());
        assert!(error.0.contains(reason), "{error}");
    }
}

#[test]
fn game_names() {
    assert_eq!("San_Jego:4X4".parse::<GameSpec>().unwrap().to_string(), "san-jego:4x4");
    assert!("clober".parse::<GameSpec>().unwrap_err().0.contains("did you mean 'clobber'"));
    for name in ["clobber:0x5", "clobber:20x1", "clobber:5", "crazyhouse:6x6"] {
        assert!(name.parse::<GameSpec>().is_err(), "{name}");
    }
}

proptest! {
    #![proptest_config(crate::conformance::seeded(3000))]

    #[test]
    fn a_damaged_fen_is_refused_or_playable(at in 0..60usize, cut in 0..4usize, noise in "[-0-9PpKkQNé/~@ \\[\\]();]{0,4}") {
        let damage = |text: &str| {
            let at = at.min(text.len());
            format!("{}{noise}{}", &text[..at], &text[(at + cut).min(text.len())..])
        };
        for (rules, fen) in [("crazyhouse", "r3k2r/1P6/8/3pP3/8/6N~1/8/R3K2R[QPp] w KQq d6 0 1"), ("san-jego", "P(12)2/1pp/p(2)p1 w")] {
            let fen = damage(fen);
            let Ok(spec) = rules.parse::<GameSpec>().unwrap().sized_for(&fen) else { continue };
            with_game!(spec, game => if let Ok(state) = game.parse_fen(&fen) {
                prop_assert_eq!(game.moves(&game.parse_fen(&game.fen(&state)).unwrap()), game.moves(&state));
                prop_assert!(game.parse_move(&state, &noise).ok().is_none_or(|found| game.moves(&state).contains(&found)));
            });
        }
        let text = damage("[Result \"1-0\"]\n\n1. e4 {a} d5 (1... e5) 2. exd5 Qxd5 3. P @ e4 1-0\n");
        let mut games = pgn::Reader::new(text.as_bytes()).unwrap();
        while let Some(entry) = games.next_game().unwrap() {
            prop_assert!(entry.replay(&Crazyhouse).map_or(0, |line| line.moves.len()) <= 6);
        }
        prop_assert!(puzzles::parse(&damage("fen\tbest_moves\tply\nPp w\ta1b1\t3\n")).map_or(0, |all| all.len()) <= 1);
    }
}

#[test]
fn a_smaller_layout_is_put_in_the_middle_of_the_board() {
    let game = sparring_games::SanJego::<1>::new("san-jego:4x3".parse().unwrap());
    let placed = |text| game.parse_layout(text).map(|state| game.fen(&state));
    assert_eq!(placed("P(2)p b").unwrap(), "4/1P(2)p1/4 b");
    assert_eq!(placed("P/P/P/p w").unwrap(), "4/pPPP/4 w");
    assert!(placed("PpPpP w").unwrap_err().to_string().contains("the board is 5x1"));
}

#[test]
fn an_illegal_move_has_its_reason() {
    let crazyhouse = "4k2r/P3r3/8/8/1b6/2N3p1/4BP2/R3K1NR[P] w KQ - 0 1";
    for (game, fen, text, reason) in [
        ("crazyhouse", crazyhouse, "nd5", "your king would be in check"),
        ("crazyhouse", crazyhouse, "e2d3", "your king would be in check"),
        ("crazyhouse", crazyhouse, "Ng4", "no such knight can reach g4"),
        ("crazyhouse", crazyhouse, "f5", "no such pawn can reach f5"),
        ("crazyhouse", crazyhouse, "Nxf3", "nothing to capture"),
        ("crazyhouse", crazyhouse, "Ke2", "your own piece is on e2"),
        ("crazyhouse", crazyhouse, "d2d4", "d2 is empty"),
        ("crazyhouse", crazyhouse, "b4c3", "the bishop on b4 is Black's"),
        ("crazyhouse", crazyhouse, "a8", "as in a8=Q"),
        ("crazyhouse", crazyhouse, "O-O", "a piece stands between"),
        ("crazyhouse", crazyhouse, "N@d4", "no knight in hand"),
        ("crazyhouse", crazyhouse, "@b8", "first or last rank"),
        ("crazyhouse", crazyhouse, "hello", "a move looks like"),
        ("clobber:4x1", "PP1p w", "a1b1", "b1 is your own"),
        ("clobber:4x1", "PP1p w", "b1c1", "c1 is empty"),
        ("clobber:4x1", "PP1p w", "b1d1", "up, down, left or right"),
        ("clobber:4x1", "PP1p w", "a1a2", "a2 is not on the board"),
        ("san-jego:4x1", "PP1p w", "d1c1", "the tower on d1 is Black's"),
        ("san-jego:4x1", "PP1p w", "pass", "cannot pass"),
        ("connect-four", "p6/P6/p6/P6/p6/P6 w", "a", "column a is full"),
        ("connect-four", "7/7/7/7/7/7 w", "h", "from a to g"),
    ] {
        with_game!(game.parse::<GameSpec>().unwrap(), game => {
            let state = game.parse_fen(fen).unwrap();
            let given = game.explainer().why_illegal(&state, text).unwrap();
            assert!(game.parse_move(&state, text).is_err() && given.contains(reason), "{text}: {given}");
        });
    }
}

#[test]
fn an_ending_has_its_reason() {
    for (game, fen, reason) in [
        ("clobber:3x1", "P1p w", "White has no move left"),
        ("cannibal:4x1", "P1pp w", "the moves that Black could still make"),
        (
            "san-jego:3x1",
            "P(2)1p(5) w",
            "White 2 on a1, Black 5 on c1; the margin is the difference",
        ),
        ("crazyhouse", "R3k3/8/4K3/8/8/8/8/8 b", "Black is checkmated"),
        ("crazyhouse", "k7/8/1Q6/8/8/8/8/K7 b", "not in check"),
    ] {
        let given = with_game!(game.parse::<GameSpec>().unwrap(), game => game.explainer().why_over(&game.parse_fen(fen).unwrap()));
        assert!(given.as_ref().is_some_and(|given| given.contains(reason)), "{given:?}");
    }
}

#[test]
fn clobber_is_read_in_san() {
    let game = sparring_games::Clobber::<1>::new("clobber:3x3".parse().unwrap());
    let state = game.parse_fen("1P1/PpP/pP1 w").unwrap();
    for (uci, san) in [("a2b2", "Paxb2"), ("b3b2", "P3xb2"), ("b1a1", "Pbxa1")] {
        let choice = game.parse_move(&state, san).unwrap();
        assert_eq!((&*game.uci(choice), &*game.pgn_move(&state, choice)), (uci, san));
    }
    assert!(["Pxb2", "Pbxb2", "P2xb2"].iter().all(|text| game.parse_move(&state, text).is_err()));
}

#[test]
fn every_game_comes_back_from_pgn() {
    use sparring_formats::pgn;
    for name in ["clobber", "cannibal", "san-jego", "crazyhouse", "connect-four"] {
        with_game!(name.parse::<GameSpec>().unwrap(), game => for seed in 0..5 {
            let random = &mut sparring_games::random::stream(seed, "pgn", &[]);
            let moves = sparring_games::random::play_random_moves(&game, &mut game.start(), 60, random);
            let line = sparring_games::GameLine { start: game.start(), moves };
            let text = pgn::write(&game, pgn::Tags::default(), &line, None, &[]);
            let entry = pgn::Reader::new(text.as_bytes()).unwrap().next_game().unwrap().unwrap();
            assert_eq!(entry.replay(&game).unwrap().moves, line.moves, "{text}");
        });
    }
}
