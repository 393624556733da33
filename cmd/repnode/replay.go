package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/repnode/repnode/examples/demo"
	"github.com/repnode/repnode/internal/replay"
	"github.com/repnode/repnode/node"
)

func replayCommand() *cobra.Command {
	cmd := readCommand("replay", "Describe a recording, dump it, or serve it to clients", (*replay.File).Describe)
	cmd.Example = `  repnode demo --duration 1m --record match.rec
  repnode replay match.rec
  repnode replay trace match.rec > match.csv
  repnode replay serve match.rec --from 30s`
	cmd.AddCommand(
		readCommand("json", "Print each event of a recording as a line of JSON", (*replay.File).WriteJSON),
		readCommand("trace", "Print a recording's movement as CSV, for repnode bench --trace", (*replay.File).WriteTrace),
		playCommand(),
	)
	return cmd
}

// readCommand returns a command that prints a recording in some form.
func readCommand(name, short string, write func(*replay.File, io.Writer) error) *cobra.Command {
	return &cobra.Command{
		Use: name + " FILE", Short: short, Args: oneRecording,
		RunE: func(cmd *cobra.Command, args []string) error {
			file, err := replay.Open(args[0])
			if err != nil {
				return err
			}
			defer file.Close()
			return write(file, cmd.OutOrStdout())
		},
	}
}

func playCommand() *cobra.Command {
	var r demo.Replay
	cmd := &cobra.Command{
		Use:   "serve FILE",
		Short: "Play a recording to ordinary clients",
		Long: "Play a recording to ordinary clients, until Ctrl-C. All watch the same moment, and it stands still\n" +
			"while nobody does.\n\nIt takes commands on standard input: " + demo.ReplayCommands + ".",
		Args: oneRecording,
		RunE: func(cmd *cobra.Command, args []string) error {
			return r.Run(cmd.Context(), args[0], cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	hostFlags(cmd, &r.Host)
	cmd.Flags().DurationVar(&r.From, "from", 0, "how far into the recording to start, as in 1m30s")
	cmd.Flags().Float64Var(&r.Speed, "speed", 1, fmt.Sprintf("seconds played in a second, up to %d; 0 starts paused", node.MaxSpeed))
	return cmd
}

func oneRecording(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("one recording is needed, and the arguments are %q: see %s --help", args, cmd.CommandPath())
	}
	return nil
}
