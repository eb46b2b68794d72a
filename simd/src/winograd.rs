//! The matrices of Winograd's minimal filtering F(m, 3) along one axis (Lavin and Gray, 2016).
//!
//! With n = m + 2 inputs d and a kernel g, the m outputs are `Aᵀ((G g) ⊙ (Bᵀ d))`. That takes n
//! multiplications instead of 3m, and on a board the saving is squared.

/// The largest n. Beyond it, rounding errors are too large in f32.
pub const MAX_POINTS: usize = 8;
/// The interpolation points. A tile uses the first n − 1 of them, and then infinity.
const POINTS: [f32; MAX_POINTS - 1] = [0.0, 1.0, -1.0, 2.0, -2.0, 0.5, -0.5];

pub type Matrix = [[f32; MAX_POINTS]; MAX_POINTS];

/// Returns Bᵀ, whose row for a point p has the coefficients of Π (x − q) over the other finite points q.
pub const fn input_transform(n: usize) -> Matrix {
    let mut matrix = [[0.0; MAX_POINTS]; MAX_POINTS];
    let mut point = 0;
    while point < n {
        let row = &mut matrix[point];
        let mut other = 0;
        row[0] = 1.0;
        while other < n - 1 {
            let mut power = if other == point { 0 } else { n };
            while power > 0 {
                power -= 1;
                let lower = if power > 0 { row[power - 1] } else { 0.0 };
                row[power] = lower - POINTS[other] * row[power];
            }
            other += 1;
        }
        point += 1;
    }
    matrix
}

/// Returns Aᵀ, whose column for a point has that point's powers.
pub const fn output_transform(n: usize) -> Matrix {
    let mut matrix = [[0.0; MAX_POINTS]; MAX_POINTS];
    let mut point = 0;
    while point < n - 1 {
        let mut value = 1.0;
        let mut power = 0;
        while power < n - 2 {
            matrix[power][point] = value;
            value *= POINTS[point];
            power += 1;
        }
        point += 1;
    }
    matrix[n - 3][n - 1] = 1.0;
    matrix
}

/// Returns A, which takes the outputs' gradients to the points. Its columns are moved by one, to where the
/// outputs lie among the inputs.
pub const fn gradient_transform(n: usize) -> Matrix {
    let mut matrix = [[0.0; MAX_POINTS]; MAX_POINTS];
    let transposed = output_transform(n);
    let mut index = 0;
    while index < n * (n - 2) {
        matrix[index % n][1 + index / n] = transposed[index / n][index % n];
        index += 1;
    }
    matrix
}

/// Returns G, whose row for a point p is (1, p, p²) / Π (p − q) over the other finite points q.
pub fn kernel_transform(n: usize) -> Vec<[f32; 3]> {
    let finite = &POINTS[..n - 1];
    let row = |&p: &f32| {
        let divisor: f32 = finite.iter().filter(|&&q| q != p).map(|q| p - q).product();
        [1.0, p, p * p].map(|power| power / divisor)
    };
    finite.iter().map(row).chain([[0.0, 0.0, 1.0]]).collect()
}
