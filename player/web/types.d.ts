type Side = "white" | "black";

interface Piece {
  side: Side;
  role: string;
  /** A tower's height, or how many of the piece a pocket holds. */
  count: number;
  promoted: boolean;
}

interface Outcome {
  winner: Side | null;
  margin: number;
}

interface Move {
  uci: string;
  san: string;
  side: Side;
  number: string;
  /** A pasted game's own comments on it, and the mover's time after it. */
  note?: string;
  clock?: string | null;
}

/** A position, as the WebAssembly module describes it. */
interface View {
  game: string;
  board: { files: number; ranks: number; squares: (Piece | null)[]; pockets: Piece[]; mover: Side };
  legal: string[];
  history: Move[];
  /** The side lines, each from the start. */
  lines: Move[][];
  outcome: Outcome | null;
  /** What the tags of a pasted game say. */
  pasted: { caption: string; result: Outcome | null; ending: string | null } | null;
  /** Why the game is over. */
  reason: string | null;
  /** The index of the square of a king in check. */
  checked: number | null;
  /** Whether Black too sees the first rank at the bottom. */
  upright: boolean;
  fen: string;
  pgn: string;
  /** What was left out of the game's FEN. */
  warning: string | null;
}

interface Thought {
  move: string | null;
  /** White's expected share of the point, if the player gives one. */
  white: number | null;
  margin: number | null;
  lines: { white: number | null; moves: Move[] }[];
}

interface Review {
  left: number;
  moves: { side: Side; judgement: string; best_move: string; comment: string; white: number }[];
  white_at_start: number;
  /** The best line in place of each move. */
  lines: Move[][];
  accuracy: Record<Side, number | null>;
  summary: string;
  decisive_ply: number | null;
  /** SVG. */
  graph: string;
}

/** A start, and moves from there. */
interface Position {
  fen: string | null;
  moves: string[];
}

/** A game as an address or pasted text gives it. */
interface Link extends Position {
  /** The name of the rules. */
  game?: string | null;
  side?: Side | null;
  level?: number | null;
  pgn?: string | null;
  /** What had to be left out. */
  warning?: string | null;
}

interface Game extends Position {
  /** The name of the rules. */
  game: string;
  /** The person's, unless it is not known which they played. */
  side: Side | null;
  level: number;
  /** The text of a pasted game. The network makes no moves in such a game. */
  pgn: string | null;
}

interface Puzzle extends Position {
  /** The best move comes first. */
  good: string[];
  /** The mistake that the puzzle was made of. Without one, `good` lists every right move. */
  played: Move | null;
}

interface Quiz {
  puzzles: Puzzle[];
  index: number;
  state: "open" | "checking" | "wrong" | "solved" | "shown";
  /** The last move that was tried or shown. */
  move: string | null;
  /** How many were solved at the first try. */
  score: number;
}

/** All that a reload and Back bring back. */
interface Session {
  game: Game;
  /** The side lines, each from the start. */
  lines: string[][];
  /** The moves up to the position on the board. */
  path: string[];
  /** The line that stepping forward follows. It begins with `path`. */
  ahead: string[];
  /** Whether the best lines are shown, and both sides move. */
  isStudying: boolean;
  isFlipped: boolean;
  review: Review | null;
  quiz: Quiz | null;
  warning: string | null;
  /** How many moves the game came with, if it took the place of another. Undo then brings that one back. */
  replacedAt: number | null;
}

interface Question extends Position {
  side?: Side | null;
  pgn?: string | null;
  lines?: string[][];
  want?: "link" | "hint" | "analysis" | "review";
  /** A puzzle's best move, and the person's. */
  attempt?: [string, string];
  level?: number;
  seed?: number;
  text?: string;
}

/** A UCI move taken apart. A drop comes from a pocket, such as `N@`, and a stone that falls comes from nowhere. */
interface Step {
  uci: string;
  from: string;
  to: string;
  promotion: string;
}

interface Scene {
  view: View;
  /** The side at the bottom. */
  side: Side;
  /** The moves that the person may make now. */
  steps: Step[];
  last: Step | null;
  /** The move that the arrow shows. */
  hint: Step | null;
}
