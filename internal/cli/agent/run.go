package agent

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/clients/hook"
	"github.com/precept-graph/precept/clients/sandbox"
	"github.com/precept-graph/precept/internal/base/input"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

// exitEnded is the status of a session that Precept ended. A shell gives the same for a command that was killed.
const exitEnded command.ExitStatus = 137

// runOptions are the flags of precept run.
type runOptions struct {
	sandbox.Session
	server  *remote.Server
	hookDir string
}

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run [flags] -- COMMAND [ARGUMENT...]",
		Short: "Run a command in a sandbox, within the bounds that Precept gives it",
		Long: "Ask Precept for sandbox.start, and run the command under bubblewrap with the files, hosts and limits that it allows. Linux only.\n" +
			"The exit status is the command's; or 2 for DENY, 3 for REVIEW, 1 if it could not start, and 137 if Precept ended it.",
		Example: "  precept run -- npm test\n  precept run --disposable --output dist -- make",
	}
	o := &runOptions{server: remote.Flags(cmd)}
	cmd.Flags().SetInterspersed(false)
	cmd.Flags().StringVar(&o.Project, "project", ".", "the project's `folder`")
	cmd.Flags().BoolVar(&o.Disposable, "disposable", false, "work on a copy of the project, and throw it away")
	cmd.Flags().StringVar(&o.Output, "output", "", "with --disposable, the `folder` of the project to keep")
	cmd.Flags().DurationVar(&o.Wait, "wait", 0, "on REVIEW, wait this `duration` for a person")
	cmd.Flags().StringVar(&o.hookDir, "dir", "", "the hook's `folder`, whose token is used if none is given (default ~/.config/precept/hook)")
	isFirst := cmd.Flags().Bool("first-process", false, "be a sandbox's first process")
	cmd.Flags().Lookup("first-process").Hidden = true
	isLast := cmd.Flags().Bool("clear-up", false, "clear up after a session that was killed")
	cmd.Flags().Lookup("clear-up").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		o.Notify = func(text string) { _ = show.Lines(cmd.ErrOrStderr(), text) } // there is nowhere to report a failure
		if *isFirst {
			return exitWith(cmd)(sandbox.Inside())
		} else if *isLast {
			return o.clearUp(cmd.Context())
		} else if len(args) == 0 || args[0] == "" {
			return errors.New("precept run takes a command, as in `precept run -- npm test`")
		}
		o.Command = args
		if err := cmp.Or(command.RefuseBlanks(cmd, nil), o.readProject(), o.readSetup(), o.readExecutor()); err != nil {
			return err
		}
		o.Last = []string{o.First[0], "run", "--clear-up"}
		cmd.Flags().Visit(func(f *pflag.Flag) {
			if f.Name != "token" {
				o.Last = append(o.Last, "--"+f.Name+"="+f.Value.String())
			}
		})
		return exitWith(cmd)(o.Run(cmd.Context()))
	}
	return cmd
}

func (o *runOptions) clearUp(ctx context.Context) error {
	if err := o.readSetup(); err != nil {
		return err
	}
	return o.ClearUp(ctx)
}

// exitWith turns a session's result into the command's.
func exitWith(cmd *cobra.Command) func(status int, err error) error {
	return func(status int, err error) error {
		refusal, isRefused := errors.AsType[*precept.Refusal](err)
		_, isEnded := errors.AsType[*sandbox.EndedError](err)
		exit := command.ExitStatus(status)
		switch {
		case isEnded:
			exit = exitEnded
		case isRefused && refusal.Verdict == preceptv1.Verdict_VERDICT_DENY:
			exit = command.ExitDeny
		case isRefused && refusal.Verdict == preceptv1.Verdict_VERDICT_REVIEW:
			exit = command.ExitReview
		case status == 0:
			return err
		}
		if err != nil {
			command.PrintError(cmd.ErrOrStderr(), err)
		}
		return exit
	}
}

func (o *runOptions) readProject() error {
	if info, err := os.Stat(o.Project); err != nil || !info.IsDir() {
		return fmt.Errorf("--project %s is not a folder; name the project's", o.Project)
	}
	o.Project, o.Dir = realPath(o.Project), realPath(".")
	if within, _ := filepath.Rel(o.Project, o.Dir); !filepath.IsLocal(within) {
		o.Dir = o.Project
	}
	if o.Wait < 0 {
		return errors.New("--wait is below zero; give a duration such as 10m")
	} else if o.Output == "" {
		return nil
	} else if !o.Disposable {
		return errors.New("--output names what to keep of a copy; add --disposable")
	}
	if !filepath.IsAbs(o.Output) {
		o.Output = filepath.Join(o.Dir, o.Output)
	}
	o.Output = filepath.Clean(o.Output)
	if within, _ := filepath.Rel(o.Project, o.Output); !filepath.IsLocal(within) || within == "." || realPath(o.Output) != o.Output {
		return fmt.Errorf("--output %s is not a folder inside the project, or has a link in its path; name one such as dist", o.Output)
	}
	return nil
}

func (o *runOptions) readExecutor() (err error) {
	o.Config.ExecutorToken, err = hook.ExecutorToken(o.hookDir, o.Config.ExecutorToken)
	return err
}

// readSetup finds the token, and Precept's own files.
func (o *runOptions) readSetup() (err error) {
	home, homeErr := os.UserHomeDir()
	cache, cacheErr := os.UserCacheDir()
	config, configErr := os.UserConfigDir()
	binary, binaryErr := os.Executable()
	if err := cmp.Or(homeErr, cacheErr, configErr, binaryErr); err != nil {
		return err
	} else if o.Config, err = o.server.Config(); err != nil {
		return err
	}
	o.Home, o.State = realPath(home), realPath(filepath.Join(cache, "precept", "sandbox"))
	o.hookDir = cmp.Or(o.hookDir, filepath.Join(home, ".config", "precept", "hook"))
	o.First, o.Setup = []string{binary, "run", "--first-process"}, []string{binary}
	for _, path := range []string{o.State, o.hookDir, filepath.Join(home, ".config", "precept"), filepath.Join(config, "precept"), o.server.TLS.Key} {
		if path != "" {
			o.Private = append(o.Private, realPath(path))
		}
	}
	for _, path := range []string{o.server.TLS.CA, o.server.TLS.Cert} {
		if path != "" {
			o.Setup = append(o.Setup, realPath(path))
		}
	}
	if o.Config.Token != "" {
		return nil
	}
	name := filepath.Join(o.hookDir, "token")
	text, err := os.ReadFile(name)
	if err == nil {
		text, err = io.ReadAll(input.Decode(bytes.NewReader(text), nil))
	}
	o.Config.Token = strings.TrimSpace(string(text))
	if err == nil && o.Config.Token == "" || errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("there is no agent's token; put one from `precept grant` in %s, or set PRECEPT_TOKEN", name)
	}
	return err
}

// realPath makes a path absolute, and resolves the links in as much of it as exists.
func realPath(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	if real, err := filepath.EvalSymlinks(path); err == nil {
		return real
	} else if filepath.Dir(path) == path {
		return path
	}
	return filepath.Join(realPath(filepath.Dir(path)), filepath.Base(path))
}
