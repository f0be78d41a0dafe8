//! Warp / Oz as a longrein worker.
