//! The rules, and the shapes of groups.

use anyhow::{Result, bail, ensure};

use crate::{LEFT, RIGHT};

/// Left's stones and Right's. Bit `rank * files + file` is a square, and a1 is bit 0.
pub type Stones = [u128; 2];
/// The squares that a stone leaves and reaches.
pub type Move = [u32; 2];

/// A shape is written in the digits 0 to 15. Those below 10 are stones: see [`Board::tree`].
const EMPTY: u8 = 10;
const END_OF_ROW: u8 = 11;
const END_OF_SHAPE: u8 = 12;

pub struct Board {
    pub cannibal: bool,
    files: u32,
    ranks: u32,
    first_file: u128,
}

pub fn squares(mut set: u128) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let square = (set != 0).then(|| set.trailing_zeros())?;
        set &= set - 1;
        Some(square)
    })
}

impl Board {
    /// Returns a board of the size of the one in `text`.
    pub fn like(text: &str, cannibal: bool) -> Result<Self> {
        let files = text.find('|').unwrap_or(text.len());
        let ranks = text.split('|').count();
        ensure!(
            (1..=26).contains(&files) && files * ranks <= 128,
            "a board has 1 to 26 files, and at most 128 squares"
        );
        let first_file = (0..ranks).map(|rank| 1 << (rank * files)).sum();
        Ok(Self { cannibal, files: files as u32, ranks: ranks as u32, first_file })
    }

    pub fn parse(&self, text: &str) -> Result<Stones> {
        let has_size = text.split('|').count() == self.ranks as usize
            && text.split('|').all(|row| row.len() == self.files as usize);
        ensure!(has_size, "the board has the wrong size");
        let mut stones = [0; 2];
        for (square, letter) in text.rsplit('|').flat_map(str::bytes).enumerate() {
            match letter {
                b'X' => stones[LEFT] |= 1 << square,
                b'O' => stones[RIGHT] |= 1 << square,
                b'.' => {}
                _ => bail!("a square is X, O or a dot"),
            }
        }
        Ok(stones)
    }

    /// Reads a move such as `b1b2`, whether it is legal or not.
    pub fn parse_move(&self, text: &str) -> Option<Move> {
        let square = |name: &str| {
            let file = u32::from(name.bytes().next()?.checked_sub(b'a')?);
            let rank = name.get(1..)?.parse::<u32>().ok()?.checked_sub(1)?;
            (file < self.files && rank < self.ranks).then(|| rank * self.files + file)
        };
        let (from, to) = text.split_at(text.rfind(|letter: char| letter.is_ascii_lowercase())?);
        Some([square(from)?, square(to)?])
    }

    /// The moves of `side`, in the order of the square left and then of the square reached.
    pub fn moves(&self, stones: Stones, side: usize) -> impl Iterator<Item = Move> {
        squares(stones[side]).flat_map(move |from| {
            squares(self.targets(stones, side, from)).map(move |to| [from, to])
        })
    }

    /// Returns the stones after a move of `side`, if it is legal.
    pub fn play(&self, mut stones: Stones, side: usize, [from, to]: Move) -> Option<Stones> {
        if stones[side] & 1 << from == 0 || self.targets(stones, side, from) & 1 << to == 0 {
            return None;
        }
        stones[side] = stones[side] & !(1 << from) | 1 << to;
        stones[1 - side] &= !(1 << to);
        Some(stones)
    }

    fn targets(&self, stones: Stones, side: usize, from: u32) -> u128 {
        let own = if self.cannibal { stones[side] } else { 0 };
        self.around(1 << from) & (stones[1 - side] | own)
    }

    /// `set` moved one step in each direction. Bits above the board may be set, and no stone is there.
    fn steps(&self, set: u128) -> [u128; 4] {
        [
            set << self.files,
            set >> self.files,
            (set << 1) & !self.first_file,
            (set & !self.first_file) >> 1,
        ]
    }

    fn around(&self, set: u128) -> u128 {
        self.steps(set).into_iter().fold(0, |all, step| all | step)
    }

    /// The connected groups in which there is a move, in the order of their lowest squares.
    pub fn groups(&self, stones: Stones) -> Vec<Stones> {
        let mut groups = Vec::new();
        let mut left_over = stones[LEFT] | stones[RIGHT];
        while left_over != 0 {
            let mut group = 0;
            let mut grown = 1 << left_over.trailing_zeros();
            while grown != group {
                group = grown;
                grown |= self.around(group) & left_over;
            }
            left_over &= !group;
            let sides = stones.map(|side| side & group);
            if !sides.contains(&0) || (self.cannibal && group.count_ones() > 1) {
                groups.push(sides);
            }
        }
        groups
    }

    /// Describes a group in full, but for where it stands, how it is turned and how its branches bend. Groups of
    /// one shape are therefore the same graph of coloured stones, and so the same game.
    pub fn shape(&self, group: Stones) -> Vec<u8> {
        let all = group[LEFT] | group[RIGHT];
        let mut core = all;
        while core.count_ones() > 2 {
            let [a, b, c, d] = self.steps(core);
            let with_two_neighbours = core & (a & b | c & d | (a | b) & (c | d));
            if with_two_neighbours == core {
                break;
            }
            core = with_two_neighbours;
        }
        let stones: Vec<_> = squares(core)
            .map(|square| {
                ([square % self.files, square / self.files], self.tree(group, square, all & !core))
            })
            .collect();
        let along = |axis: usize| stones.iter().map(move |(place, _)| place[axis]);
        let low = [0, 1].map(|axis| along(axis).min().unwrap_or(0));
        let high = [0, 1].map(|axis| along(axis).max().unwrap_or(0));
        let [width, height] = [0, 1].map(|axis| (high[axis] - low[axis] + 1) as usize);
        let mut cells: Vec<&[u8]> = vec![&[EMPTY]; width * height];
        for ([file, rank], tree) in &stones {
            cells[(rank - low[1]) as usize * width + (file - low[0]) as usize] = tree;
        }
        // The core is read from each corner, along its longer side, or along both if it is square.
        let mut readings = Vec::new();
        for [rows, columns, row_step, column_step] in
            [[height, width, width, 1], [width, height, 1, width]]
        {
            for corner in (0..4).filter(|_| rows <= columns) {
                let mut reading = Vec::with_capacity(2 * cells.len() + all.count_ones() as usize);
                for row in 0..rows {
                    let row = if corner & 1 == 0 { row } else { rows - 1 - row };
                    for column in 0..columns {
                        let column = if corner & 2 == 0 { column } else { columns - 1 - column };
                        reading.extend(cells[row * row_step + column * column_step]);
                    }
                    reading.push(END_OF_ROW);
                }
                reading.push(END_OF_SHAPE);
                readings.push(reading);
            }
        }
        readings.into_iter().min().unwrap_or_default()
    }

    /// Writes the tree that hangs from `root` into `branches`: a digit for the root's colour and its number of
    /// children, and then their trees in order.
    fn tree(&self, group: Stones, root: u32, branches: u128) -> Vec<u8> {
        let children = self.around(1 << root) & branches;
        let mut trees: Vec<_> =
            squares(children).map(|child| self.tree(group, child, branches & !children)).collect();
        trees.sort_unstable();
        let mut digits = vec![2 * trees.len() as u8 + (group[RIGHT] >> root & 1) as u8];
        trees.iter().for_each(|tree| digits.extend(tree));
        digits
    }
}
