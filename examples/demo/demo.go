// Package demo is what the repnode command does: it hosts the royale, loads a node with bots, and
// signs join strings. Its settings are that command's flags, and its errors call them by those names.
package demo
