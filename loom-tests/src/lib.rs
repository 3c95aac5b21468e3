//! Scenarios for the queue and the pool, each written once and generic over the backend.

pub mod textbook;
