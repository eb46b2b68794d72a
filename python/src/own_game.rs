//! A game that is written in Python, as a [`Game`].

use std::sync::{Arc, OnceLock};

use pyo3::prelude::*;
use rand::Rng;
use sparring_errors::{BadInput, bad_input, refuse};
use sparring_games::random::Random;
use sparring_games::{Game, GameSpec, Outcome, Shape, Side, Symmetry};
use sparring_network::Architecture;
use sparring_search::lock;

use crate::interpreter::raise;
use crate::oracle::{Oracle, path_bytes};

const MAX_SIDE: usize = 19;
/// These follow the game's own planes. One shows where the board ends, and the other lets a game keep its
/// planes in fixed colours.
const ADDED_PLANES: [&str; 2] = ["board", "second player to move"];

#[pyclass(frozen, from_py_object)]
#[derive(Clone)]
pub struct OwnGame(Arc<Inner>);

struct Inner {
    oracle: Oracle,
    name: String,
    shape: Shape,
    /// So many actions belong to each square, in their order. Those that are left over get a plane of their own.
    actions_per_square: usize,
    symmetries: &'static [Symmetry],
    /// Each action's image under each symmetry, once it has been asked for.
    images: Vec<[OnceLock<u16>; 8]>,
}

/// The game's own position after the actions of `path`, seen under a symmetry.
#[derive(Clone, Debug)]
pub struct View {
    path: Vec<u16>,
    symmetry: Symmetry,
}

#[pymethods]
impl OwnGame {
    /// `rules` is a `sparring._rules.Rules`.
    #[new]
    fn new(rules: Bound<'_, PyAny>) -> PyResult<Self> {
        let name: String = rules.getattr("name")?.extract()?;
        let (planes, ranks, files): (usize, usize, usize) = rules.getattr("shape")?.extract()?;
        let actions: usize = rules.getattr("actions")?.extract()?;
        let symmetries: usize = rules.getattr("symmetry_count")?.extract()?;
        let own_names = (0..planes).map(|plane| &*format!("plane {plane}").leak());
        let shape = Shape {
            files,
            ranks,
            planes: own_names.chain(ADDED_PLANES).collect::<Vec<_>>().leak(),
            move_planes: actions.div_ceil(files * ranks),
            max_margin: 0,
            max_plies: rules.getattr("max_plies")?.extract()?,
        };
        check_limits(&name, &shape).map_err(|error| raise(error.at(&name)))?;
        let of_board = Symmetry::of_board(files, ranks);
        Ok(Self(Arc::new(Inner {
            oracle: Oracle::new(rules.unbind()),
            name,
            shape,
            actions_per_square: actions / shape.squares(),
            symmetries: &of_board[..symmetries.min(of_board.len())],
            images: (0..actions).map(|_| Default::default()).collect(),
        })))
    }

    /// `workers` is a `sparring._workers.Workers`.
    fn set_workers(&self, workers: Option<Py<PyAny>>) {
        *lock(&self.0.oracle.workers) = workers.map(Arc::new);
    }

    /// Returns where the squares land under each symmetry but the identity.
    fn symmetry_images(&self) -> Vec<Vec<usize>> {
        self.0.symmetries[1..].iter().map(|&symmetry| self.square_images(symmetry)).collect()
    }
}

/// Whether `name` starts with the rules of one of Sparring's own games, whatever size follows.
pub fn is_built_in(name: &str) -> bool {
    name.split(':').next().is_some_and(|rules| rules.parse::<GameSpec>().is_ok())
}

fn check_limits(name: &str, shape: &Shape) -> Result<(), BadInput> {
    let Shape { files, ranks, .. } = *shape;
    if is_built_in(name) {
        refuse!("one of Sparring's own games has that name; give the class another `name`");
    }
    if files.max(ranks) > MAX_SIDE {
        refuse!("the planes are {files} by {ranks}, and the most is {MAX_SIDE} each way");
    }
    if shape.actions() > u16::MAX.into() {
        refuse!("the policy would have {} entries, and the most is {}", shape.actions(), u16::MAX);
    }
    Architecture::new(shape, 1, 1).check_limits()
}

impl OwnGame {
    /// The exception that ended a command, if the game raised one.
    pub fn take_failure(&self) -> Option<PyErr> {
        self.0.oracle.take_failure()
    }

    fn square_images(&self, symmetry: Symmetry) -> Vec<usize> {
        let Shape { files, ranks, .. } = self.0.shape;
        (0..files * ranks).map(|square| symmetry.apply(square, files, ranks)).collect()
    }

    /// The game's own name for a move, if it gives any.
    fn own_name(&self, state: &View, action: u16) -> Option<String> {
        let action = self.transform_move(action, state.symmetry.inverse());
        self.0.oracle.ask(|rules| {
            rules
                .call_method1("move_name", (path_bytes(rules.py(), &state.path), action))?
                .extract()
        })
    }
}

impl Game for OwnGame {
    type State = View;
    /// A move is the number that the game gives its action.
    type Move = u16;

    fn name(&self) -> String {
        self.0.name.clone()
    }

    fn shape(&self) -> Shape {
        self.0.shape
    }

    fn start(&self) -> View {
        View { path: Vec::new(), symmetry: Symmetry::IDENTITY }
    }

    fn mover(&self, state: &View) -> Side {
        self.0.oracle.facts(&state.path).mover
    }

    fn legal_moves(&self, state: &View, moves: &mut Vec<u16>) {
        let facts = self.0.oracle.facts(&state.path);
        moves.clear();
        moves.extend(facts.legal.iter().map(|&action| self.transform_move(action, state.symmetry)));
    }

    fn outcome(&self, state: &View, legal: &[u16]) -> Option<Outcome> {
        if legal.is_empty() { self.0.oracle.facts(&state.path).outcome } else { None }
    }

    fn play(&self, state: &mut View, action: u16) {
        state.path.push(self.transform_move(action, state.symmetry.inverse()));
    }

    fn encode(&self, state: &View, planes: &mut [u8]) {
        let Shape { files, ranks, planes: names, .. } = self.0.shape;
        let facts = self.0.oracle.facts(&state.path);
        for square in 0..files * ranks {
            let image = state.symmetry.apply(square, files, ranks);
            let cell = &mut planes[image * names.len()..][..names.len()];
            let (own, added) = cell.split_at_mut(names.len() - ADDED_PLANES.len());
            let values = facts.planes.iter().skip(square).step_by(files * ranks);
            own.iter_mut().zip(values).for_each(|(byte, &value)| *byte = value);
            added.copy_from_slice(&[1, u8::from(facts.mover == Side::Black)]);
        }
    }

    fn action(&self, _state: &View, action: u16) -> u16 {
        let Inner { shape, actions_per_square: each, .. } = *self.0;
        let action = usize::from(action);
        let (square, plane) = match action.checked_sub(each * shape.squares()) {
            Some(left_over) => (left_over, each),
            None => (action / each, action % each),
        };
        (square * shape.move_planes + plane) as u16
    }

    fn symmetries(&self, _state: &View) -> &'static [Symmetry] {
        self.0.symmetries
    }

    fn transform(&self, state: &View, symmetry: Symmetry) -> View {
        View { path: state.path.clone(), symmetry: state.symmetry.then(symmetry) }
    }

    fn transform_move(&self, action: u16, symmetry: Symmetry) -> u16 {
        if symmetry == Symmetry::IDENTITY {
            return action;
        }
        *self.0.images[usize::from(action)][symmetry.index()].get_or_init(|| {
            let images = self.square_images(symmetry);
            self.0.oracle.ask(|rules| rules.call_method1("turn", (action, images))?.extract())
        })
    }

    /// This takes one call, and keeps positions that never come again out of the cache.
    fn rollout(&self, state: View, random: &mut Random) -> Outcome {
        let seed: u32 = random.random();
        let result = self.0.oracle.ask(|rules| {
            rules.call_method1("rollout", (path_bytes(rules.py(), &state.path), seed))?.extract()
        });
        Outcome::from_score(result, Side::White)
    }

    fn san(&self, state: &View, action: u16) -> String {
        self.own_name(state, action).unwrap_or_else(|| self.uci(action))
    }

    /// Takes the game's own name of a move, or its action as `12` or `m12`.
    fn parse_move(&self, state: &View, text: &str) -> Result<u16, BadInput> {
        let moves = self.moves(state).into_iter();
        let find =
            |name: &dyn Fn(u16) -> String| moves.clone().find(|&action| name(action) == text);
        let found = find(&|action| self.uci(action))
            .or_else(|| find(&|action| self.san(state, action)))
            .or_else(|| find(&|action| action.to_string()));
        found.ok_or_else(|| {
            bad_input!("'{text}' is not a legal move after the actions {:?}", state.path)
        })
    }

    /// A PGN file must be read back without doubt, so it has the actions' numbers.
    fn pgn_move(&self, _state: &View, action: u16) -> String {
        self.uci(action)
    }
}
