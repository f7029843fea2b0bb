package agent

import (
	"cmp"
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
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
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
	options := hookFlags(cmd)
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return block(cmd, command.FlagError(cmd, err))
	})
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		signal.Ignore(syscall.SIGPIPE) // if a signal killed the hook, the host would let the call through
		ctx, _ := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		h, _, err := options.read()
		if err = errors.Join(command.Arguments(0, 0, "no arguments")(cmd, args), err); err == nil {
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

// block prints an error, and returns the only exit status that makes the host refuse the call.
func block(cmd *cobra.Command, err error) error {
	command.PrintError(cmd.ErrOrStderr(), err)
	return command.ExitDeny
}

func hookSettingsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "settings",
		Short: "Print the settings that have Claude Code run the hook with these flags",
		Args:  cobra.NoArgs,
	}
	options := hookFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		h, commandLine, err := options.read()
		if err != nil {
			return err
		} else if cmd.Flags().Changed("token") {
			return fmt.Errorf("the agent can read its settings, so a token does not belong there; put it in %s", filepath.Join(h.Dir, "token"))
		}
		settings, err := h.Settings(commandLine)
		if err != nil {
			return err
		}
		return show.Lines(cmd.OutOrStdout(), strings.Split(string(settings), "\n")...)
	}
	return cmd
}

// hookOptions are the flags that precept hook and precept hook settings share.
type hookOptions struct {
	hook.Hook
	server *remote.Server
}

func hookFlags(cmd *cobra.Command) *hookOptions {
	o := &hookOptions{server: remote.Flags(cmd)}
	cmd.Flags().StringVar(&o.Dir, "dir", "", "the `folder` with the files token and executor-token (default ~/.config/precept/hook)")
	cmd.Flags().DurationVar(&o.Timeout, "timeout", 10*time.Second, "block the call if there is no answer within this `duration`")
	cmd.Flags().DurationVar(&o.Wait, "wait", 0, "on REVIEW, wait this `duration` for a person before blocking the call")
	return o
}

// read returns the hook, and a command line that runs the same hook from any folder and in any environment.
func (o *hookOptions) read() (h hook.Hook, commandLine []string, err error) {
	h = o.Hook
	if runtime.GOOS == "windows" {
		return h, nil, errors.New("the hook does not know Windows' paths and shells; run the agent in WSL")
	} else if h.Timeout <= 0 || h.Wait < 0 || h.Timeout > time.Hour || h.Wait > time.Hour {
		return h, nil, errors.New("--timeout must be above zero, --wait not below it, and neither over 1h")
	}
	if h.Home, err = os.UserHomeDir(); err != nil {
		return h, nil, err
	}
	binary, err := os.Executable()
	absolute := func(name string) string {
		name, absErr := filepath.Abs(name)
		err = errors.Join(err, absErr)
		return name
	}
	h.Project, h.HostDir = os.Getenv("CLAUDE_PROJECT_DIR"), os.Getenv("CLAUDE_CONFIG_DIR")
	h.CDPath = os.Getenv("CDPATH") != ""
	h.Dir = absolute(cmp.Or(h.Dir, filepath.Join(h.Home, ".config", "precept", "hook")))
	h.Setup = []string{binary}
	var configErr error
	if h.Relay, configErr = hook.FindRelay(); configErr != nil {
		return h, nil, configErr
	}
	if h.Config, configErr = o.server.Config(); configErr != nil && h.Relay == "" { // a sandbox hides the files for TLS, and needs none
		return h, nil, configErr
	}
	commandLine = []string{
		binary, "hook", "--server", h.Config.Server, "--dir", h.Dir, "--timeout", h.Timeout.String(), "--wait", h.Wait.String(),
		"--tls=" + strconv.FormatBool(h.Config.TLS != nil),
	}
	addTLSFile := func(flag, name string, protected *[]string) {
		if name != "" && h.Config.TLS != nil {
			commandLine = append(commandLine, flag, absolute(name))
			*protected = append(*protected, absolute(name))
		}
	}
	addTLSFile("--ca", o.server.TLS.CA, &h.Setup)
	addTLSFile("--cert", o.server.TLS.Cert, &h.Setup)
	addTLSFile("--key", o.server.TLS.Key, &h.Secrets)
	return h, commandLine, err
}
