//! The numbers that the protocol computes with.

use std::ops::{Add, AddAssign, Sub, SubAssign};

/// A whole number from 0 to `u64::MAX`. The library counts in `u64`. The proof runs the same code
/// on a symbolic type, whose comparisons fork and whose `+` and `-` must be shown not to overflow.
pub trait Count:
    Copy + Default + PartialOrd + Add<Output = Self> + Sub<Output = Self> + AddAssign + SubAssign
{
    /// A constant.
    fn of(value: u64) -> Self;

    /// `then` if `self <= bound`, and else `otherwise`. Unlike an `if`, it does not fork the proof.
    fn if_at_most(self, bound: Self, then: Self, otherwise: Self) -> Self;

    /// The largest count, which stands for "as many as there are".
    fn all() -> Self {
        Self::of(u64::MAX)
    }

    /// `then` if this is 0, and else `otherwise`.
    fn if_zero(self, then: Self, otherwise: Self) -> Self {
        self.if_at_most(Self::of(0), then, otherwise)
    }

    /// Whether this is 0.
    fn is_zero(self) -> bool {
        self <= Self::of(0)
    }

    /// The smaller of the two.
    fn at_most(self, other: Self) -> Self {
        self.if_at_most(other, self, other)
    }

    /// The larger of the two.
    fn at_least(self, other: Self) -> Self {
        self.if_at_most(other, other, self)
    }

    /// The sum, or `u64::MAX` if that is less.
    fn capped_add(self, other: Self) -> Self {
        self + other.at_most(Self::all() - self)
    }

    /// The difference, or 0 if that is more.
    fn capped_sub(self, other: Self) -> Self {
        self.at_least(other) - other
    }
}

impl Count for u64 {
    fn of(value: u64) -> u64 {
        value
    }

    fn if_at_most(self, bound: u64, then: u64, otherwise: u64) -> u64 {
        if self <= bound { then } else { otherwise }
    }
}
