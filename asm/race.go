//go:build race

package asm

// The race detector sees nothing that assembly reads, and a game relies on it to find a write that races a poll.
const raced = true
