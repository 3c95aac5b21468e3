//! The numbers that the protocol computes with.

use std::ops::{Add, AddAssign, Sub, SubAssign};

/// A whole number from 0 to `u64::MAX`. The library counts in `u64`. The proof runs the same code
/// on a symbolic type, whose comparisons fork and whose `+` and `-` must be shown not to overflow.
pub trait Count:
    Copy + PartialOrd + Add<Output = Self> + Sub<Output = Self> + AddAssign + SubAssign
{
    /// A constant.
    fn of(value: u64) -> Self;
    /// The smaller of the two.
    fn at_most(self, other: Self) -> Self;
    /// The larger of the two.
    fn at_least(self, other: Self) -> Self;
    /// The sum, or `u64::MAX` if that is less.
    fn saturating_add(self, other: Self) -> Self;
    /// The difference, or 0 if that is more.
    fn saturating_sub(self, other: Self) -> Self;

    /// Whether this is 0.
    #[inline]
    fn is_zero(self) -> bool {
        self == Self::of(0)
    }
}

impl Count for u64 {
    #[inline]
    fn of(value: u64) -> u64 {
        value
    }

    #[inline]
    fn at_most(self, other: u64) -> u64 {
        self.min(other)
    }

    #[inline]
    fn at_least(self, other: u64) -> u64 {
        self.max(other)
    }

    #[inline]
    fn saturating_add(self, other: u64) -> u64 {
        u64::saturating_add(self, other)
    }

    #[inline]
    fn saturating_sub(self, other: u64) -> u64 {
        u64::saturating_sub(self, other)
    }
}
