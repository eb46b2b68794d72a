//! Games in Conway's sense: their sums, their order and their canonical forms.

use rustc_hash::FxHashMap;

use crate::{LEFT, RIGHT};

/// A game is known by its number. Games with the same options have the same number.
pub type Game = u32;
/// Left's options and Right's, each in rising order.
pub type Options = [Vec<Game>; 2];

pub struct Form {
    pub options: Options,
    /// Whether Left and whether Right wins by moving first.
    pub wins: [bool; 2],
    /// The number of nodes in the game's tree.
    pub size: u64,
}

#[derive(Default)]
pub struct Forms {
    list: Vec<Form>,
    numbers: FxHashMap<Options, Game>,
}

/// The games that the certificate lists, which all threads share, and then those that one thread has met.
pub struct Values<'a> {
    listed: &'a Forms,
    pub own: Forms,
    sums: FxHashMap<[Game; 2], Game>,
    comparisons: FxHashMap<[Game; 2], bool>,
}

impl Forms {
    pub fn count(&self) -> usize {
        self.list.len()
    }
}

impl<'a> Values<'a> {
    pub fn new(listed: &'a Forms) -> Self {
        Self { listed, own: Forms::default(), sums: <_>::default(), comparisons: <_>::default() }
    }

    /// Estimates the memory that is this thread's own.
    pub fn bytes(&self) -> usize {
        350 * self.own.count() + 24 * (self.sums.len() + self.comparisons.len())
    }

    pub fn form(&self, game: Game) -> &Form {
        let own = || &self.own.list[game as usize - self.listed.count()];
        self.listed.list.get(game as usize).unwrap_or_else(own)
    }

    /// Returns the game that has exactly these options.
    pub fn game(&mut self, mut options: Options) -> Game {
        for side in &mut options {
            side.sort_unstable();
            side.dedup();
        }
        if let Some(&game) =
            self.listed.numbers.get(&options).or_else(|| self.own.numbers.get(&options))
        {
            return game;
        }
        let wins = [LEFT, RIGHT]
            .map(|side| options[side].iter().any(|&next| !self.form(next).wins[1 - side]));
        let sizes = options.iter().flatten().map(|&next| self.form(next).size);
        let size = sizes.fold(1, u64::saturating_add);
        let game = (self.listed.count() + self.own.count()) as Game;
        self.own.numbers.insert(options.clone(), game);
        self.own.list.push(Form { options, wins, size });
        game
    }

    /// G + H = {Gᴸ + H, G + Hᴸ | Gᴿ + H, G + Hᴿ}, in canonical form.
    pub fn sum(&mut self, g: Game, h: Game) -> Game {
        if self.form(g).size == 1 || self.form(h).size == 1 {
            return if self.form(g).size == 1 { h } else { g };
        }
        let pair = [g.min(h), g.max(h)];
        if let Some(&sum) = self.sums.get(&pair) {
            return sum;
        }
        let mut options = Options::default();
        for side in [LEFT, RIGHT] {
            for (moved, unmoved) in [(g, h), (h, g)] {
                for next in self.form(moved).options[side].clone() {
                    options[side].push(self.sum(next, unmoved));
                }
            }
        }
        let sum = self.canonical(options);
        self.sums.insert(pair, sum);
        sum
    }

    /// Removes dominated options and bypasses reversible ones until neither is left. Each step keeps the value.
    pub fn canonical(&mut self, mut options: Options) -> Game {
        loop {
            for side in [LEFT, RIGHT] {
                for option in std::mem::take(&mut options[side]) {
                    if !options[side].iter().any(|&kept| self.is_as_good(side, kept, option)) {
                        options[side].retain(|&kept| !self.is_as_good(side, option, kept));
                        options[side].push(option);
                    }
                }
            }
            let game = self.game(options.clone());
            let mut is_canonical = true;
            for side in [LEFT, RIGHT] {
                for option in std::mem::take(&mut options[side]) {
                    let mut replies = self.form(option).options[1 - side].clone().into_iter();
                    match replies.find(|&reply| self.is_as_good(side, game, reply)) {
                        Some(reversal) => {
                            options[side].extend(&self.form(reversal).options[side]);
                            is_canonical = false;
                        }
                        None => options[side].push(option),
                    }
                }
            }
            if is_canonical {
                return game;
            }
        }
    }

    fn is_as_good(&mut self, side: usize, g: Game, h: Game) -> bool {
        if side == LEFT { self.is_at_most(h, g) } else { self.is_at_most(g, h) }
    }

    /// G ≤ H unless H ≤ some Gᴸ, or some Hᴿ ≤ G.
    fn is_at_most(&mut self, g: Game, h: Game) -> bool {
        let [of_g, of_h] = [g, h].map(|game| self.form(game).wins);
        // Left cannot do better in the lesser game, nor Right in the greater.
        if g == h || (of_g[LEFT] && !of_h[LEFT]) || (of_h[RIGHT] && !of_g[RIGHT]) {
            return g == h;
        }
        if let Some(&known) = self.comparisons.get(&[g, h]) {
            return known;
        }
        let lefts = self.form(g).options[LEFT].len();
        let rights = self.form(h).options[RIGHT].len();
        let holds = !(0..lefts).any(|i| self.is_at_most(h, self.form(g).options[LEFT][i]))
            && !(0..rights).any(|i| self.is_at_most(self.form(h).options[RIGHT][i], g));
        self.comparisons.insert([g, h], holds);
        holds
    }
}
