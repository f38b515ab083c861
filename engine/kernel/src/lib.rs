//! The vocabulary that the bus, the agents and the tools share.
