type Side = "white" | "black";

interface Piece {
  side: Side;
  role: string;
  /** A tower's height, or how many of the piece a pocket holds. */
  count: number;
  promoted: boolean;
}

/** A position, as the WebAssembly module describes it. */
interface View {
  game: string;
  board: { files: number; ranks: number; squares: (Piece | null)[]; pockets: Piece[]; mover: Side };
  legal: string[];
  history: { side: Side; san: string; number: string }[];
  outcome: { winner: Side | null; margin: number } | null;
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
}

interface Review {
  left: number;
  moves: { side: Side; judgement: string; best_move: string; comment: string; white: number }[];
  /** The best line in place of each move. */
  lines: string[];
  accuracy: Record<Side, number | null>;
  /** SVG. */
  graph: string;
}

/** A game as an address gives it. */
interface Link {
  fen: string | null;
  moves: string[];
  side: Side | null;
  level: number | null;
}

interface Game extends Link {
  /** The person's. */
  side: Side;
  level: number;
}

interface Question {
  fen: string | null;
  moves: string[];
  side?: Side | null;
  want?: "hint" | "chances" | "review";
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
  side: Side;
  /** The moves that the person may make now. */
  steps: Step[];
  last: Step | null;
  hint: Step | null;
}
