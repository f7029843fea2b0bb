package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/clients/hook"
	"github.com/precept-graph/precept/internal/cli/show"
)

func hookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "hook",
		Short: "Judge a coding agent's tool call, as a hook of Claude Code",
		Long: "Read one of Claude Code's PreToolUse, PostToolUse or PostToolUseFailure events from stdin. Before a call, print\n" +
			"nothing if Precept allows it; otherwise, and on any failure, say why and exit 2, which blocks it. After a call, report its outcome.",
		Example: "  precept hook settings --server 127.0.0.1:7450",
	}
	configured := hookFlags(cmd)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return block(cmd, fmt.Errorf("%w; see %s --help", err, cmd.CommandPath()))
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		signal.Ignore(syscall.SIGPIPE) // to die of a signal would let the call through
		ctx, _ := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		h, _, err := configured()
		if err = errors.Join(arguments(0, 0, "no arguments")(cmd, args), err); err == nil {
			err = h.Run(ctx, cmd.InOrStdin())
		}
		if err == nil || errors.Is(err, hook.ErrUnreported) {
			return err
		}
		return block(cmd, err)
	}
	cmd.AddCommand(hookSettingsCommand())
	return cmd
}

// block ends with the one status that makes the host refuse the call.
func block(cmd *cobra.Command, err error) error {
	_ = show.Lines(cmd.ErrOrStderr(), errorLines(err)...) // the status is enough
	return exitDeny
}

func hookSettingsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "settings",
		Short: "Print the settings that have Claude Code run the hook with these flags",
		Args:  cobra.NoArgs,
	}
	configured := hookFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		h, command, err := configured()
		if err != nil {
			return err
		} else if cmd.Flags().Changed("token") {
			return fmt.Errorf("the agent can read its settings, so a token does not belong there; put it in %s", filepath.Join(h.Dir, "token"))
		}
		settings, err := h.Settings(command)
		if err != nil {
			return err
		}
		return show.Lines(cmd.OutOrStdout(), strings.Split(string(settings), "\n")...)
	}
	return cmd
}

// hookFlags returns a function that gives the hook, and a command that runs it so whatever the folder and the environment.
func hookFlags(cmd *cobra.Command) func() (hook.Hook, []string, error) {
	h := hook.Hook{Project: os.Getenv("CLAUDE_PROJECT_DIR"), HostDir: os.Getenv("CLAUDE_CONFIG_DIR"), CDPath: os.Getenv("CDPATH") != ""}
	r := remoteFlags(cmd)
	cmd.Flags().StringVar(&h.Dir, "dir", "", "the `folder` with the files token and executor-token (default ~/.config/precept/hook)")
	cmd.Flags().DurationVar(&h.Timeout, "timeout", 10*time.Second, "block the call if there is no answer within this `duration`")
	cmd.Flags().DurationVar(&h.Wait, "wait", 0, "on REVIEW, wait this `duration` for a person before blocking the call")
	return func() (_ hook.Hook, command []string, err error) {
		if runtime.GOOS == "windows" {
			return h, nil, errors.New("the hook does not know Windows' paths and shells; run the agent in WSL")
		} else if h.Timeout <= 0 || h.Wait < 0 || h.Timeout > time.Hour || h.Wait > time.Hour {
			return h, nil, errors.New("--timeout must be above zero, --wait not below it, and neither over 1h")
		} else if h.Config, err = r.config(); err != nil {
			return h, nil, err
		} else if h.Home, err = os.UserHomeDir(); err != nil {
			return h, nil, err
		} else if h.Dir == "" {
			h.Dir = filepath.Join(h.Home, ".config", "precept", "hook")
		}
		binary, err := os.Executable()
		absolute := func(name string) string {
			name, failed := filepath.Abs(name)
			err = errors.Join(err, failed)
			return name
		}
		h.Dir, h.Setup = absolute(h.Dir), []string{binary}
		command = []string{binary, "hook", "--server", h.Config.Server, "--dir", h.Dir, "--timeout", h.Timeout.String(), "--wait", h.Wait.String()}
		command = append(command, "--tls="+strconv.FormatBool(h.Config.TLS != nil))
		for _, file := range []struct {
			flag, name string
			among      *[]string
		}{{"--ca", r.transport.ca, &h.Setup}, {"--cert", r.transport.cert, &h.Setup}, {"--key", r.transport.key, &h.Secrets}} {
			if file.name != "" && h.Config.TLS != nil {
				command, *file.among = append(command, file.flag, absolute(file.name)), append(*file.among, absolute(file.name))
			}
		}
		return h, command, err
	}
}
