//! The example of `docs/adding-a-game.md`: a whole game, with only what the trait requires.

use sparring_games::{BadInput, Diagram, Game, Outcome, Piece, Shape, Side, Symmetry, bad_input};

const ROWS: [[usize; 3]; 8] =
    [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];
const MARKS: [(char, Option<Side>); 3] =
    [('x', Some(Side::White)), ('o', Some(Side::Black)), ('.', None)];

#[derive(Clone)]
pub struct TicTacToe;

type Board = [Option<Side>; 9];

fn winner(board: &Board) -> Option<Side> {
    ROWS.iter()
        .find_map(|&[a, b, c]| board[a].filter(|_| board[a] == board[b] && board[a] == board[c]))
}

impl Game for TicTacToe {
    type State = Board;
    type Move = usize;

    fn name(&self) -> String {
        "tic-tac-toe".into()
    }

    fn shape(&self) -> Shape {
        let planes = &["own mark", "opposing mark", "empty square"];
        Shape { files: 3, ranks: 3, planes, move_planes: 1, max_margin: 0, max_plies: 9 }
    }

    fn start(&self) -> Board {
        [None; 9]
    }

    fn mover(&self, board: &Board) -> Side {
        if board.iter().flatten().count().is_multiple_of(2) { Side::White } else { Side::Black }
    }

    fn legal_moves(&self, board: &Board, moves: &mut Vec<usize>) {
        moves.clear();
        if winner(board).is_none() {
            moves.extend((0..9).filter(|&square| board[square].is_none()));
        }
    }

    fn outcome(&self, board: &Board, legal: &[usize]) -> Option<Outcome> {
        legal.is_empty().then(|| Outcome { winner: winner(board), margin: 0 })
    }

    fn play(&self, board: &mut Board, square: usize) {
        board[square] = Some(self.mover(board));
    }

    fn encode(&self, board: &Board, planes: &mut [u8]) {
        for (square, mark) in board.iter().enumerate() {
            planes[3 * square + mark.map_or(2, |side| usize::from(side != self.mover(board)))] = 1;
        }
    }

    fn action(&self, _: &Board, square: usize) -> u16 {
        square as u16
    }

    fn canonical(&self, board: &Board) -> (u64, Symmetry) {
        let number =
            board.iter().fold(0, |number, mark| 3 * number + mark.map_or(2, |side| side as u64));
        (number.wrapping_mul(0x9e37_79b9_7f4a_7c15), Symmetry::IDENTITY)
    }

    fn parse_fen(&self, text: &str) -> Result<Board, BadInput> {
        let mark = |letter| MARKS.iter().find(|mark| mark.0 == letter).map(|mark| mark.1);
        let marks: Option<Vec<_>> = text.chars().map(mark).collect();
        marks
            .and_then(|marks| marks.try_into().ok())
            .ok_or_else(|| bad_input!("expected nine of x, o and ."))
    }

    fn fen(&self, board: &Board) -> String {
        board
            .iter()
            .flat_map(|&side| MARKS.iter().find(|mark| mark.1 == side))
            .map(|mark| mark.0)
            .collect()
    }

    fn uci(&self, square: usize) -> String {
        format!("{}{}", ["a", "b", "c"][square % 3], 1 + square / 3)
    }

    fn diagram(&self, board: &Board) -> Diagram {
        let squares = board.iter().map(|mark| mark.map(|side| Piece::stones(side, 1))).collect();
        Diagram { files: 3, ranks: 3, squares, pockets: Vec::new(), mover: self.mover(board) }
    }
}
