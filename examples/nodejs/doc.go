// Package nodejs has no Go but its test. It is a game server in TypeScript that drives repnode serve, which
// docs/serve.md shows how to run.
package nodejs
