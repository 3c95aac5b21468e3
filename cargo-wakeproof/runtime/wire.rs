//! Values as 64-bit words, for the socket, the shared log and replay tokens.

use std::io::{self, Read, Write};

/// A value that can be written as words and read back.
pub trait Wire: Sized {
    /// Appends the value's words.
    fn put(&self, words: &mut Vec<u64>);

    /// Reads one value. `None` if the words are not one.
    fn take(words: &mut dyn Iterator<Item = u64>) -> Option<Self>;

    /// The value's words.
    fn words(&self) -> Vec<u64> {
        let mut words = Vec::new();
        self.put(&mut words);
        words
    }
}

/// Writes one message.
pub fn send(mut to: impl Write, message: &impl Wire) -> io::Result<()> {
    let words = message.words();
    let framed = [words.len() as u64].into_iter().chain(words);
    to.write_all(&Vec::from_iter(framed.flat_map(u64::to_le_bytes)))
}

/// Reads one message.
pub fn receive<T: Wire>(mut from: impl Read) -> io::Result<T> {
    let mut length = [0; 8];
    from.read_exact(&mut length)?;
    let mut bytes = vec![0; 8 * usize::from_le_bytes(length)];
    from.read_exact(&mut bytes)?;
    let mut words = bytes.as_chunks().0.iter().copied().map(u64::from_le_bytes);
    T::take(&mut words).ok_or(io::ErrorKind::InvalidData.into())
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Wire for $number {
            fn put(&self, words: &mut Vec<u64>) {
                words.push(*self as u64);
            }

            fn take(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
                Some(words.next()? as Self)
            }
        }
    )*};
}
numbers!(u8 i32 u64 usize);

impl Wire for bool {
    fn put(&self, words: &mut Vec<u64>) {
        words.push((*self).into());
    }

    fn take(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
        Some(words.next()? != 0)
    }
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, words: &mut Vec<u64>) {
        self.len().put(words);
        self.iter().for_each(|item| item.put(words));
    }

    fn take(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
        (0..words.next()?).map(|_| T::take(words)).collect()
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, words: &mut Vec<u64>) {
        self.is_some().put(words);
        self.iter().for_each(|item| item.put(words));
    }

    fn take(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
        match bool::take(words)? {
            true => T::take(words).map(Some),
            false => Some(None),
        }
    }
}

/// Declares structs and enums, with named fields, that are [`Wire`].
macro_rules! wire {
    () => {};
    (
        $(#[$meta:meta])*
        pub struct $name:ident { $($(#[$doc:meta])* pub $field:ident: $type:ty,)* }
        $($rest:tt)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub struct $name { $($(#[$doc])* pub $field: $type,)* }

        impl $crate::wire::Wire for $name {
            fn put(&self, words: &mut Vec<u64>) {
                $(self.$field.put(words);)*
            }

            fn take(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
                Some($name { $($field: <$type as $crate::wire::Wire>::take(words)?,)* })
            }
        }
        wire!($($rest)*);
    };
    (
        $(#[$meta:meta])*
        pub enum $name:ident {
            $($(#[$doc:meta])* $variant:ident $({ $($field:ident: $type:ty),* })?,)*
        }
        $($rest:tt)*
    ) => {
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum $name { $($(#[$doc])* $variant $({ $($field: $type),* })?,)* }

        const _: () = {
            enum Tag { $($variant),* }

            impl $crate::wire::Wire for $name {
                fn put(&self, words: &mut Vec<u64>) {
                    match self {$(
                        $name::$variant $({ $($field),* })? => {
                            words.push(Tag::$variant as u64);
                            $($($field.put(words);)*)?
                        }
                    )*}
                }

                fn take(words: &mut dyn Iterator<Item = u64>) -> Option<Self> {
                    let tag = words.next()?;
                    $(if tag == Tag::$variant as u64 {
                        return Some($name::$variant $({ $($field: <$type as $crate::wire::Wire>::take(words)?),* })?);
                    })*
                    None
                }
            }
        };
        wire!($($rest)*);
    };
}
pub(crate) use wire;
