use sparring_games::{Crazyhouse, Game, GameSpec, Outcome, Side, perft, with_game};

fn spec(rules: &str, fen: &str) -> GameSpec {
    rules.parse::<GameSpec>().unwrap().sized_for(fen).unwrap()
}

pub fn after<G: Game>(game: &G, fen: &str, moves: &str) -> G::State {
    let start = game.parse_fen(fen).unwrap();
    moves
        .split_whitespace()
        .fold(start, |state, text| game.after(&state, game.parse_move(&state, text).unwrap()))
}

fn ending(rules: &str, fen: &str, moves: &str) -> Option<Outcome> {
    with_game!(spec(rules, fen), game => game.ending(&after(&game, fen, moves)))
}

fn is_legal(fen: &str, before: &str, text: &str) -> bool {
    Crazyhouse.parse_move(&after(&Crazyhouse, fen, before), text).is_ok()
}

fn won(winner: Side, margin: u16) -> Option<Outcome> {
    Some(Outcome { winner: Some(winner), margin })
}

#[test]
fn the_start_has_a_black_corner_and_known_counts() {
    with_game!("clobber".parse::<GameSpec>().unwrap(), game => {
        assert_eq!(game.fen(&game.start()), "PpPpP/pPpPp/PpPpP/pPpPp/PpPpP/pPpPp w");
        assert_eq!(perft(&game, &game.start(), 3), 80_063);
    });
    assert_eq!(perft(&Crazyhouse, &Crazyhouse.start(), 4), 197_281);
}

#[test]
fn four_in_a_row_win_in_every_direction_and_never_around_the_edge() {
    let ending = |moves| ending("connect-four", "7/7/7/7/7/7 w", moves);
    for moves in
        ["a a b b c c d", "g a g a g a g", "a b b c c d c d d g d", "7 6 6 5 5 4 5 4 4 1 4"]
    {
        assert_eq!(ending(moves), won(Side::White, 0), "{moves}");
    }
    // White holds f1, g1, a2 and b2, which are four squares running in the order of their numbers.
    assert_eq!(ending("f a g b a d b"), None);
    let full = "ppPPppP/PPppPPp/ppPPppP/PPppPPp/ppPPppP/PPppPPp w";
    assert_eq!(self::ending("connect-four", full, ""), Some(Outcome::DRAW));
}

#[test]
fn connect_four_has_its_published_counts() {
    let game = sparring_games::ConnectFour::default();
    assert_eq!([7, 8].map(|depth| perft(&game, &game.start(), depth)), [823_536, 5_673_234]);
}

#[test]
fn who_cannot_move_loses_at_clobber() {
    assert_eq!(ending("clobber", "pP w", ""), None);
    assert_eq!(ending("clobber", "pP w", "b1a1"), won(Side::White, 0));
    assert_eq!(ending("clobber", "pp1P w", ""), won(Side::Black, 0));
}

#[test]
fn the_cannibal_margin_is_the_longest_solitaire() {
    fn longest<G: Game>(game: &G, fen: &str) -> u16 {
        let state = game.parse_fen(&fen.replace(" b", " w")).unwrap();
        let next =
            game.moves(&state).into_iter().map(|choice| game.fen(&game.after(&state, choice)));
        next.map(|fen| 1 + longest(game, &fen)).max().unwrap_or(0)
    }
    for fen in ["P1p b", "PPP1p b", "1P2/PPP1/1P1p b", "PP1P/PP1P/2p1 b"] {
        let moves = with_game!(spec("cannibal", fen), game => longest(&game, fen));
        assert_eq!(ending("cannibal", fen, ""), won(Side::White, moves), "{fen}");
    }
}

#[test]
fn san_jego_passes_scores_and_draws() {
    assert_eq!(ending("san-jego", "P(3)1pp w", ""), None);
    assert_eq!(ending("san-jego", "P(3)1pp w", "0000 c1d1"), won(Side::White, 1));
    assert_eq!(ending("san-jego", "P(2)1pp w", "pass d1c1"), Some(Outcome::DRAW));
    assert_eq!(ending("san-jego-oppose", "P(3)1pp w", ""), won(Side::White, 2));
    assert_eq!(ending("san-jego-oppose", "P(3)p b", "b1a1"), won(Side::Black, 4));
}

#[test]
fn every_height_reaches_the_network() {
    with_game!("san-jego:19x19".parse::<GameSpec>().unwrap(), game => {
        let planes = |height: u16| {
            let mut planes = vec![0; game.shape().input_len()];
            game.encode(&game.parse_fen(&format!("{}P({height})p17 w", "19/".repeat(18))).unwrap(), &mut planes);
            planes
        };
        assert_eq!((1..=361).map(planes).collect::<std::collections::HashSet<_>>().len(), 361);
    });
}

#[test]
fn crazyhouse_drops_and_captures() {
    let promoted = after(&Crazyhouse, "4k3/8/8/8/8/8/3q~4/4K3[] w - - 0 1", "Kxd2");
    assert!(Crazyhouse.fen(&promoted).contains("[P]"));
    let pawn = "4k3/8/8/8/8/8/8/4K3[P] w - - 0 1";
    assert!(!is_legal(pawn, "", "P@a1") && !is_legal(pawn, "", "P@a8"));
    assert!(is_legal(pawn, "P@a2 Kd8", "a4"));
    assert!(!is_legal("4k3/8/8/8/8/8/8/4K3[R] w K - 0 1", "R@h1 Kd8", "O-O"));
    assert!(is_legal("4k3/8/8/8/8/8/8/r3K3[N] w - - 0 1", "", "N@c1"));
    assert_eq!(ending("crazyhouse", "6rk/7p/6PK/8/8/8/8/8[P] w - - 0 1", "P@g7"), None);
    assert_eq!(
        ending("crazyhouse", "6bk/7p/7K/8/8/8/8/8[P] w - - 0 1", "P@g7"),
        won(Side::White, 0)
    );
}

#[test]
fn crazyhouse_draws_only_by_stalemate_and_repetition() {
    assert_eq!(ending("crazyhouse", "k7/2Q5/1K6/8/8/8/8/8[] b - - 0 1", ""), Some(Outcome::DRAW));
    assert_eq!(ending("crazyhouse", "k7/8/1K6/8/8/8/8/8[] b - - 150 99", ""), None);
    // The knight changes hands twice in each cycle.
    let fen = "k7/8/8/8/8/8/8/7K[N] w - - 0 1";
    let cycle = "N@b8 Kxb8 Kg1 N@h1 Kxh1 Ka8 ";
    assert_eq!(ending("crazyhouse", fen, cycle), None);
    assert_eq!(ending("crazyhouse", fen, &cycle.repeat(2)), Some(Outcome::DRAW));
}

#[test]
fn more_moves_than_shakmaty_can_list() {
    // Counted by python-chess.
    let state =
        Crazyhouse.parse_fen("2Q4Q/Q4Q2/3Q4/1Q4Q1/4Q3/2Q4Q/5Qpp/K1QQ2bk[QRBNP] w - - 0 1").unwrap();
    assert_eq!(Crazyhouse.moves(&state).len(), 451);
}

#[test]
fn both_colours_see_promotions_and_drops_alike() {
    let view = |fen| {
        let state = Crazyhouse.parse_fen(fen).unwrap();
        let mut planes = vec![0; Crazyhouse.shape().input_len()];
        Crazyhouse.encode(&state, &mut planes);
        let unflipped = |uci: String| match Crazyhouse.mover(&state) {
            Side::White => uci,
            Side::Black => uci
                .chars()
                .map(|c| c.to_digit(10).map_or(c, |rank| char::from(b'9' - rank as u8)))
                .collect(),
        };
        let action =
            |choice| (unflipped(Crazyhouse.uci(choice)), Crazyhouse.action(&state, choice));
        (
            planes,
            Crazyhouse
                .moves(&state)
                .into_iter()
                .map(action)
                .collect::<std::collections::BTreeMap<_, _>>(),
        )
    };
    let white = view("r1n1k3/1P6/8/3pP3/8/6N~1/8/R3K2R[QRBNPp] w KQq d6 0 1");
    assert!(
        ["b7a8n", "b7b8q", "b7c8r", "e5d6", "e1c1", "P@a7"]
            .iter()
            .all(|uci| white.1.contains_key(*uci))
    );
    assert_eq!(white, view("r3k2r/8/6n~1/8/3Pp3/8/1p6/R1N1K3[qrbnpP] b Qkq d3 0 1"));
}

#[test]
fn the_key_covers_all_that_the_network_sees() {
    let variations = [
        ("r3k3/8/8/3pP3/8/8/8/N3K3[P] w q d6 0 1", ""),
        ("r3k3/8/8/3pP3/8/8/8/N3K3[P] w q - 0 1", ""),
        ("r3k3/8/8/3pP3/8/8/8/N3K3[P] w - - 0 1", ""),
        ("r3k3/8/8/3pP3/8/8/8/N3K3[P] w - - 0 1", "Kd1 Kd8 Ke1 Ke8"),
        ("r3k3/8/8/3pP3/8/8/8/N3K3[P] b - - 0 1", ""),
        ("r3k3/8/8/3pP3/8/8/8/N3K3[PP] w - - 0 1", ""),
        ("r3k3/8/8/3pP3/8/8/8/N~3K3[P] w - - 0 1", ""),
    ];
    let keys =
        variations.map(|(fen, moves)| Crazyhouse.canonical(&after(&Crazyhouse, fen, moves)).0);
    assert_eq!(std::collections::HashSet::from(keys).len(), keys.len());
}

#[test]
fn mirror_images_and_dead_stones_share_a_key() {
    let key = |fen| with_game!(spec("clobber", fen), game => game.canonical(&game.parse_fen(fen).unwrap()).0);
    assert_eq!(key("PPp3 w"), key("3pPP w"));
    assert_eq!(key("PPp3 w"), key("PPp1pp w"));
    assert_eq!(key("PPp3 w"), key("ppP3 b"));
    assert_ne!(key("PPp3 w"), key("PPp3 b"));
}

#[test]
fn chess960_castling_has_its_own_moves_actions_and_keys() {
    for (fen, count) in [
        ("4r2k/8/8/8/8/6p1/6P1/5KRB[] w K - 0 1", 1),
        ("1rk3r1/ppp2ppp/8/8/8/8/PPP2PPP/1RK3R1[Nn] w GBgb - 0 9", 67),
    ] {
        assert_eq!(Crazyhouse.moves(&after(&Crazyhouse, fen, "")).len(), count);
    }
    for king in 1..7 {
        for rooks in (0..king).flat_map(|left| (king + 1..8).map(move |right| [left, right])) {
            let piece = |file| {
                if file == king {
                    'K'
                } else if rooks.contains(&file) {
                    'R'
                } else {
                    '1'
                }
            };
            let fen =
                format!("4k3/pppppppp/8/8/8/8/8/{} w KQ", String::from_iter((0..8).map(piece)));
            let state = after(&Crazyhouse, &fen, "");
            let mut actions = std::collections::HashSet::new();
            for choice in Crazyhouse.moves(&state) {
                assert!(actions.insert(Crazyhouse.action(&state, choice)), "{fen}");
                for text in [Crazyhouse.uci(choice), Crazyhouse.chess960_uci(choice)] {
                    assert_eq!(Crazyhouse.parse_move(&state, &text), Ok(choice), "{fen}");
                }
            }
        }
    }
    let key = |right| {
        Crazyhouse
            .canonical(&after(&Crazyhouse, &format!("4k3/8/8/8/8/8/8/RR2K3 w {right} -"), ""))
            .0
    };
    assert_ne!(key("A"), key("B"));
}
