package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/repnode/repnode/node/admin"
)

func explainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain PLAYER OBJECT",
		Short: "Ask a running node why an object is or is not sent to a player",
		Long: `Explain asks a node's admin port why an object is or is not sent to a player. PLAYER is a name, and
OBJECT an id: a handle's, on the node or on a client. If the port has a token, put it in $REPNODE_ADMIN_TOKEN.`,
		Example: "  repnode explain --admin 127.0.0.1:9100 bot-7 412",
		Args:    cobra.ExactArgs(2),
	}
	addr := cmd.Flags().String("admin", "", "`URL` or host:port of the admin port (default $REPNODE_ADMIN_ADDR)")
	asJSON := cmd.Flags().Bool("json", false, "print one JSON object in place of the sentences")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		port := admin.Client{URL: cmp.Or(*addr, os.Getenv("REPNODE_ADMIN_ADDR")), Token: os.Getenv("REPNODE_ADMIN_TOKEN")}
		id, err := strconv.ParseUint(args[1], 10, 64)
		switch {
		case err != nil:
			return fmt.Errorf("OBJECT is %q, and must be an id, as in 412", args[1])
		case port.URL == "":
			return errors.New("--admin must say where the node's admin port is")
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), 2*time.Minute)
		defer cancel()
		explanation, err := port.Explain(ctx, args[0], id)
		switch {
		case err != nil:
		case *asJSON:
			err = json.NewEncoder(cmd.OutOrStdout()).Encode(explanation)
		default:
			_, err = fmt.Fprintln(cmd.OutOrStdout(), explanation)
		}
		return err
	}
	return cmd
}
