//! A whole game, with only what the trait requires.

use sparring_games::{Game, Outcome, Shape, Side};

const ROWS: [[usize; 3]; 8] =
    [[0, 1, 2], [3, 4, 5], [6, 7, 8], [0, 3, 6], [1, 4, 7], [2, 5, 8], [0, 4, 8], [2, 4, 6]];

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
}
