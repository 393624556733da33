package main

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/repnode/repnode/examples/demo"
	"github.com/repnode/repnode/node"
)

func keygenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "keygen",
		Short: "Make a node's key pair, and a key pair for tokens",
		Args:  cobra.NoArgs,
	}
	dir := cmd.Flags().String("dir", "keys", "`directory` to write the keys to; none is ever overwritten")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		keys, err := node.GenerateKeys()
		if err != nil {
			return err
		}
		if err := keys.Save(*dir); err != nil {
			return err
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "wrote keys to %s: node.key and token.pub are for the node, node.pub and token.key for the backend\n", *dir)
		return err
	}
	return cmd
}

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "token --keys DIR --addr HOST:PORT --player NAME",
		Short: "Print a string with which one player can join a node, once",
		Args:  cobra.NoArgs,
	}
	var backend demo.Backend
	backendFlags(cmd, &backend)
	flags := cmd.Flags()
	player := flags.String("player", "", "the player's `name`")
	flags.DurationVar(&backend.TTL, "ttl", 5*time.Minute, "how long the player has to join, up to "+node.MaxTokenLife.String())
	flags.StringArrayVar(&backend.Claims, "claim", nil, "a claim of the game's own, as `name=text`; may be repeated")
	flags.StringVar(&backend.Web, "web", "", "for a browser: the `query` that the node logs, as in wt=...&cert=...&ws=...")
	flags.BoolVar(&backend.Spectator, "spectator", false, "let the player only watch, with a free view and no owner-only data")
	flags.DurationVar(&backend.Delay, "delay", 0, "how far behind the match a spectator is, up to "+node.MaxDelay.String())
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		joins, err := backend.Invite(*player)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), joins[0])
		return err
	}
	return cmd
}

func backendFlags(cmd *cobra.Command, backend *demo.Backend) {
	flags := cmd.Flags()
	flags.StringVar(&backend.Keys, "keys", "", "`directory` with node.pub and token.key")
	flags.StringVar(&backend.Addr, "addr", "", "`host:port` at which players reach the node")
	flags.StringVar(&backend.Match, "match", "", "the `name` of the node's match, if it has one")
}
