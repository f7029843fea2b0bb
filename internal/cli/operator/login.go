package operator

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/oauth2"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
)

const loginTimeout = 15 * time.Minute

// A login is one run of precept login. The console gives it a code, which with its verifier is a session's token.
type login struct {
	cmd      *cobra.Command
	server   *remote.Server
	config   precept.Config
	verifier string
	offers   chan codeOffer
}

// A codeOffer is a code from the browser or the keyboard. Whoever offers it is told whether it worked.
type codeOffer struct {
	code   string
	result chan error
}

func loginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "login",
		Short: "Sign in through the browser, for the commands that follow",
		Long: `Sign in through the server's console, and keep the session for that server. Commands use it when
neither --token nor PRECEPT_TOKEN is set. Over SSH, open the link on your own computer, and paste its code here.`,
		Example: "  precept login --server precept.example.com:443 --tls",
		Args:    cobra.NoArgs,
	}
	l := &login{cmd: cmd, server: remote.Flags(cmd)}
	cmd.Flags().Lookup("token").Hidden = true
	noBrowser := cmd.Flags().Bool("no-browser", false, "only print the link")
	cmd.RunE = func(*cobra.Command, []string) error { return l.run(!*noBrowser && os.Getenv("SSH_CONNECTION") == "") }
	return cmd
}

func (l *login) run(opensBrowser bool) (err error) {
	if l.config, err = l.server.Config(); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(l.cmd.Context(), loginTimeout)
	defer cancel()
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	l.verifier, l.offers = oauth2.GenerateVerifier(), make(chan codeOffer)
	loopback := &http.Server{Handler: http.HandlerFunc(l.receiveCode), ReadHeaderTimeout: time.Minute}
	go func() { _ = loopback.Serve(listener) }() // until it is shut down
	defer func() {
		grace, cancel := context.WithTimeout(ctx, time.Second) // for the browser's last page
		defer cancel()
		_ = loopback.Shutdown(grace)
	}()
	go l.readCodes(ctx)

	_, port, _ := net.SplitHostPort(listener.Addr().String())
	query := url.Values{"challenge": {oauth2.S256ChallengeFromVerifier(l.verifier)}, "port": {port}}
	link := remote.LoginAt(l.config).Origin + "/console/sign-in?" + query.Encode()
	l.cmd.PrintErrf("Sign in at this link:\n  %s\nIf the browser is on another computer, paste the code that it shows here.\n", link)
	if opensBrowser {
		openBrowser(link)
	}
	who, err := l.awaitSession(ctx)
	if err != nil {
		return err
	}
	if _, isSet := os.LookupEnv("PRECEPT_TOKEN"); isSet {
		l.cmd.PrintErrln("warning: PRECEPT_TOKEN is set, and commands use that instead; unset it")
	}
	return show.Lines(l.cmd.OutOrStdout(), show.Caller(who)...)
}

// awaitSession tries each code that is offered, until one works.
func (l *login) awaitSession(ctx context.Context) (*preceptv1.WhoAmIResponse, error) {
	for {
		select {
		case <-ctx.Done():
			return nil, errors.New("nobody signed in; run `precept login` again")
		case offer := <-l.offers:
			who, err := l.keepSession(ctx, offer.code+"."+l.verifier)
			offer.result <- err
			if !errors.Is(err, remote.ErrRefused) {
				return who, err
			}
		}
	}
}

// keepSession stores a session's token if the server takes it, and ends the session that it replaces.
func (l *login) keepSession(ctx context.Context, token string) (who *preceptv1.WhoAmIResponse, err error) {
	config, stored := l.config, remote.LoginAt(l.config)
	config.Token = token
	err = l.server.ConnectWith(config, func(client remote.Client) error {
		who, err = client.WhoAmI(ctx, &preceptv1.WhoAmIRequest{})
		return err
	})
	if err != nil {
		return nil, err
	}
	if config.Token, _ = stored.Read(); config.Token != "" {
		_ = endSession(ctx, l.server, config) // if that fails, it runs out by itself
	}
	return who, stored.Write(token)
}

// offer reports whether a code has signed the terminal in.
func (l *login) offer(ctx context.Context, code string) bool {
	offer := codeOffer{code, make(chan error, 1)}
	if strings.ContainsFunc(code, func(r rune) bool { return r <= ' ' || r > '~' }) { // no header could carry it
		return false
	}
	select {
	case l.offers <- offer:
		return <-offer.result == nil
	case <-ctx.Done():
		return false
	}
}

func (l *login) receiveCode(w http.ResponseWriter, r *http.Request) {
	if code := r.URL.Query().Get("code"); code == "" || !l.offer(r.Context(), code) {
		http.Error(w, "That did not sign this terminal in. See what the terminal says, or run precept login again.", http.StatusBadRequest)
		return
	}
	_, _ = io.WriteString(w, "Your terminal is signed in. You can close this tab.\n") // it fails only when the browser has gone
}

func (l *login) readCodes(ctx context.Context) {
	for lines := bufio.NewScanner(l.cmd.InOrStdin()); lines.Scan(); {
		if code := strings.TrimSpace(lines.Text()); code != "" && !l.offer(ctx, code) {
			l.cmd.PrintErrln("That code did not work; paste the whole code from the link above.")
		}
	}
}

// openBrowser does its best. The link has been printed too.
func openBrowser(link string) {
	opener := exec.Command("xdg-open", link)
	switch runtime.GOOS {
	case "darwin":
		opener = exec.Command("open", link)
	case "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", link)
	}
	go func() { _ = opener.Run() }()
}

func logoutCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "logout", Short: "End the session that precept login began", Args: cobra.NoArgs}
	server := remote.Flags(cmd)
	cmd.Flags().Lookup("token").Hidden = true
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		config, err := server.Config()
		if err != nil {
			return err
		}
		stored := remote.LoginAt(config)
		if config.Token, err = stored.Read(); err != nil {
			return err
		} else if config.Token == "" {
			return show.Lines(cmd.OutOrStdout(), "you are not signed in at "+stored.Origin)
		}
		if err := endSession(cmd.Context(), server, config); err != nil {
			return fmt.Errorf("%w\nyou are still signed in; try again", err)
		} else if err := stored.Remove(); err != nil {
			return err
		}
		return show.Lines(cmd.OutOrStdout(), "signed out at "+stored.Origin)
	}
	return cmd
}

// endSession ends the session whose token is in config, unless it has already ended.
func endSession(ctx context.Context, server *remote.Server, config precept.Config) error {
	return server.ConnectWith(config, func(client remote.Client) error {
		if _, err := client.EndSession(ctx, &preceptv1.EndSessionRequest{}); !errors.Is(err, remote.ErrRefused) {
			return err
		}
		return nil
	})
}
