package main

import (
	"cmp"
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"

	"github.com/repnode/repnode/asm"
)

// version is set by deploy/package.sh. Otherwise it is the module's, which go build takes from git.
var version string

func versionLine() string {
	var module string
	if info, ok := debug.ReadBuildInfo(); ok {
		module = info.Main.Version
	}
	return fmt.Sprintf("%s (%s %s/%s, kernel %v)", cmp.Or(version, module, "(devel)"), runtime.Version(), runtime.GOOS, runtime.GOARCH, asm.Active())
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "version",
		Short: "Print the version, and the vector kernel that this CPU gets",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), "repnode version", versionLine())
			return err
		},
	}
}
