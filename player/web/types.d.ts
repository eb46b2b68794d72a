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
  history: { side: Side; san: string }[];
  outcome: { winner: Side | null; margin: number } | null;
}

interface Thought {
  move: string | null;
  /** White's expected share of the point. */
  white: number;
  margin: number;
}

interface Question {
  fen: string | null;
  moves: string[];
  skill?: number;
  seed?: number;
}

/** A UCI move taken apart. A drop comes from a pocket, such as `N@`. */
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
