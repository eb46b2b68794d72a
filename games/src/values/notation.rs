//! Values as the literature writes them: `0`, `-3/4`, `*2`, `↑*`, `⇓`, `±1`, `{0|↑}`.

use super::{Value, Values};
use crate::Side::{self, Black, White};

/// Numbers are in fixed point, and this stands for 1.
const ONE: i64 = 1 << 32;
/// A longer form in braces tells a reader nothing.
const LARGEST_WRITTEN: u32 = 2000;

/// The value `number + ups · ↑ + *nimber`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
struct Named {
    number: i64,
    ups: i64,
    nimber: usize,
}

impl Values {
    /// Writes the value, or returns `None` if its form is too large.
    pub fn name(&self, game: Value) -> Option<String> {
        (self.size(game) <= LARGEST_WRITTEN).then(|| self.write(game))
    }

    fn write(&self, game: Value) -> String {
        if let Some(named) = self.named(game) {
            return named.write();
        }
        let [white, black] = [White, Black].map(|side| {
            let mut names: Vec<_> =
                self.options(game, side).iter().map(|&o| self.write(o)).collect();
            names.sort_by_cached_key(|name| (name != "0", name.chars().count(), name.clone()));
            names.join(",")
        });
        match self.key(game, White) == self.key(game, Black) {
            true if white.chars().all(|c| c.is_ascii_digit() || c == '/') => format!("±{white}"),
            true => format!("±({white})"),
            false => format!("{{{white}|{black}}}"),
        }
    }

    /// Recognises the canonical forms of numbers, ups and nimbers (Winning Ways, chapters 2 and 3).
    fn named(&self, game: Value) -> Option<Named> {
        let options = |side| -> Option<Vec<Named>> {
            let mut all: Vec<_> =
                self.options(game, side).iter().map(|&o| self.named(o)).collect::<Option<_>>()?;
            all.sort_by_key(|option| option.nimber);
            Some(all)
        };
        let white = options(White)?;
        let black = options(Black)?;
        let number = |number| Named { number, ..Named::default() };
        let is_number = |option: &Named| *option == number(option.number);
        match (&white[..], &black[..]) {
            ([], []) => Some(number(0)),
            ([low], []) => Some(number(low.number + ONE)),
            ([], [high]) => Some(number(high.number - ONE)),
            ([low], [high]) if is_number(low) && is_number(high) && low.number < high.number => {
                Some(number((low.number + high.number) / 2))
            }
            ([first, ..], _)
                if white == black
                    && white
                        .iter()
                        .zip(0..)
                        .all(|(o, nimber)| *o == Named { nimber, ..number(first.number) }) =>
            {
                Some(Named { nimber: white.len(), ..*first })
            }
            _ => with_ups(White, &white, &black).or_else(|| with_ups(Black, &black, &white)),
        }
    }
}

/// For White, `{0 | n·↑ + *m}` is `(n + 1)·↑ + *(m xor 1)`, except that `↑*` is `{0, * | 0}`.
fn with_ups(side: Side, own: &[Named], other: &[Named]) -> Option<Named> {
    let (&[reply], sign) = (other, i64::from(side.sign())) else { return None };
    let number = Named { number: reply.number, ..Named::default() };
    let fits = match own {
        [only] => *only == number && reply != number && reply.ups * sign >= 0,
        _ => reply == number && own == [number, Named { nimber: 1, ..number }],
    };
    fits.then_some(Named { ups: reply.ups + sign, nimber: reply.nimber ^ 1, ..number })
}

impl Named {
    fn write(self) -> String {
        let twos = self.number.trailing_zeros().min(ONE.trailing_zeros());
        let number = match (self.number >> twos, ONE >> twos) {
            (0, _) if self != Self::default() => String::new(),
            (whole, 1) => whole.to_string(),
            (numerator, denominator) => format!("{numerator}/{denominator}"),
        };
        let ups = match self.ups {
            ..-2 => format!("↓{}", -self.ups),
            3.. => format!("↑{}", self.ups),
            few => ["⇓", "↓", "", "↑", "⇑"][(few + 2) as usize].into(),
        };
        match self.nimber {
            0 => format!("{number}{ups}"),
            1 => format!("{number}{ups}*"),
            nimber => format!("{number}{ups}*{nimber}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sums_get_the_names_that_their_parts_add_up_to() {
        let values = &mut Values::default();
        let zero = Value::ZERO;
        let mut game =
            |white: &[Value], black: &[Value]| values.canonical([white.into(), black.into()]);
        let star = game(&[zero], &[zero]);
        let one = game(&[zero], &[]);
        let minus_one = game(&[], &[zero]);
        let up = game(&[zero], &[star]);
        let down = game(&[star], &[zero]);
        let half = game(&[zero], &[one]);
        let star_2 = game(&[zero, star], &[zero, star]);
        let quarter = game(&[zero], &[half]);
        let switch = game(&[one], &[minus_one]);
        let up_second = game(&[up], &[star]);
        let plus_minus = game(&[star, up], &[star, down]);
        for (parts, name) in [
            (&[][..], "0"),
            (&[star], "*"),
            (&[star, star_2], "*3"),
            (&[up], "↑"),
            (&[up, star], "↑*"),
            (&[down, star], "↓*"),
            (&[up, star_2], "↑*2"),
            (&[down, down], "⇓"),
            (&[up, up, star], "⇑*"),
            (&[up, up, up], "↑3"),
            (&[one, one, down, star], "2↓*"),
            (&[minus_one, quarter], "-3/4"),
            (&[half, star], "1/2*"),
            (&[switch], "±1"),
            (&[switch, one], "{2|0}"),
            (&[up_second], "{↑|*}"),
            (&[plus_minus], "±(*,↑)"),
        ] {
            let sum = parts.iter().fold(zero, |sum, &part| values.sum(sum, part));
            assert_eq!(values.name(sum).unwrap(), name);
        }
    }
}
