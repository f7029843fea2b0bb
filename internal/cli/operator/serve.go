package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/url"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"

	precept "github.com/precept-graph/precept/clients/go"
	"github.com/precept-graph/precept/internal/cli/backupurl"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/network"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/backup/archive"
	"github.com/precept-graph/precept/internal/engine/tenant"
	"github.com/precept-graph/precept/server"
)

type serveOptions struct {
	address        string
	monitorAddress string
	publicURL      string
	backup         string
	plaintext      bool
	cacheMiB       uint16
	inFlightMiB    uint16
	rate           uint32
	log            *logOptions
	store          *storeOptions
	tls            *network.ServerTLS
}

// A servedTenant is a tenant that is open, with the admin token that the environment gives it.
type servedTenant struct {
	*tenant.Tenant
	admin secret
}

func serveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Answer gRPC and HTTP/JSON on one port",
		Long: `Serve one tenant, or each --tenant, until interrupted. A tenant's admin token is
$PRECEPT_ADMIN_TOKEN_<NAME> or, for the first, $PRECEPT_ADMIN_TOKEN; without that,
its first start makes one and prints it, once.`,
		Example: "  precept serve --pack shop\n  precept serve --tenant eu --pack shop --tenant us --pack shop --tls-cert cert.pem --tls-key key.pem",
		Args:    cobra.NoArgs,
	}
	o := &serveOptions{store: storeFlags(cmd), tls: network.ServerTLSFlags(cmd), log: logFlags(cmd)}
	cmd.RunE = o.run
	cmd.Flags().Lookup("tenant").Usage += "; may be repeated"
	cmd.Flags().StringVar(&o.address, "listen", precept.DefaultServer, "the `host:port` to listen on; port 0 picks a free one")
	cmd.Flags().Func("public-url", "the `URL` at which people reach this server, such as https://precept.example.com, for links to the console", o.setPublicURL)
	cmd.Flags().BoolVar(&o.plaintext, "plaintext", false, "take calls without TLS from public addresses too, on a network that is encrypted by other means")
	cmd.Flags().Func("pack", "load the pack in this `folder` first, into the --tenant before it or else the first; may be repeated", o.store.tenants.addPack)
	cmd.Flags().Func("sources", packdir.SourcesUsage+", for the --tenant before it or else the first", o.store.tenants.setSources)
	cmd.Flags().BoolFunc("stop-reading", "go back to loaded facts for what the sources file no longer reads live, in the --tenant before it or else the first", o.store.tenants.setStopReading)
	cmd.Flags().BoolFunc("approval-off", "stop requiring a second person's approval, in the --tenant before it or else the first; the log records it", o.store.tenants.setApprovalOff)
	cmd.Flags().StringVar(&o.backup, "backup", "", "keep a running copy of each tenant at this `URL`, a folder or s3://BUCKET/PREFIX, encrypted under $"+archive.KeyVariable)
	cmd.Flags().Uint16Var(&o.cacheMiB, "cache", 0, "about how many `MiB` of the graph to keep in memory, shared out among the tenants (default: up to a quarter of the memory)")
	cmd.Flags().Uint16Var(&o.inFlightMiB, "in-flight", server.DefaultInFlight>>20, "about how many `MiB` the calls under way may take, before more are shed")
	cmd.Flags().Uint32Var(&o.rate, "rate", server.DefaultRate, "the `number` of calls, or decisions in batches, that one caller may make a second; 0 for no limit")
	cmd.Flags().StringVar(&o.monitorAddress, "metrics-listen", "", "serve every tenant's metrics, and the probes, on this `host:port` with no token")
	return cmd
}

func (o *serveOptions) setPublicURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "https" && u.Scheme != "http" || u.Hostname() == "" || len(text) > 300 ||
		!strings.EqualFold(strings.TrimSuffix(text, "/"), u.Scheme+"://"+u.Host) {
		return errors.New("give only a scheme, a host and perhaps a port, as in https://precept.example.com")
	}
	o.publicURL = u.Scheme + "://" + u.Host
	return nil
}

func (o *serveOptions) run(cmd *cobra.Command, _ []string) error {
	if err := o.log.start(cmd); err != nil {
		return err
	} else if o.inFlightMiB == 0 {
		return errors.New("--in-flight 0 leaves no room for a call; give at least 1")
	}
	admins, adminErr := o.store.tenants.adminTokens()
	keys, keyErr := o.store.tenants.hashKeys(cmd)
	slackApps, slackErr := o.store.tenants.slackApps()
	useTLS, tlsErr := o.tls.Load(cmd)
	copies, copyErr := o.openCopies(cmd)
	if err := cmp.Or(o.store.tenants.check(), adminErr, keyErr, slackErr, tlsErr, copyErr, o.store.tenants.readSources()); err != nil {
		return err
	}
	cacheBytes := int64(o.cacheMiB) << 20
	if !cmd.Flags().Changed("cache") {
		cacheBytes = defaultCache(usableMemory())
	}
	limitMemory(cacheBytes)
	addSpareThreads()
	ctx, stop := command.UntilSignal(cmd.Context())
	defer stop()
	l, err := network.Listen("--listen", o.address)
	if err != nil {
		return err
	} else if !useTLS {
		network.WarnOfPlaintext(cmd, l, "give --tls-cert and --tls-key, or put a TLS proxy in front")
	}
	defer func() { _ = l.Close() }() // for a start that fails; otherwise Serve has closed it
	if err := refuseGuessable(l, admins); err != nil {
		return err
	}
	options := server.Options{Rate: cmp.Or(int(o.rate), -1), InFlight: int(o.inFlightMiB) << 20, Plaintext: o.plaintext, PublicURL: o.publicURL}
	if useTLS {
		options.TLS = o.tls.Current
	}
	if o.monitorAddress != "" {
		if options.Monitor, err = network.Listen("--metrics-listen", o.monitorAddress); err != nil {
			return err
		}
		defer func() { _ = options.Monitor.Close() }() // likewise
	}
	var flush func()
	if options.Tracer, flush, err = startTraces(ctx); err != nil {
		return err
	}
	defer flush()
	return o.store.withDatabase(cmd, func(db database) (err error) {
		var tenants []servedTenant
		defer func() { err = errors.Join(err, closeAll(tenants)) }()
		for i, named := range o.store.tenants.all {
			var t *tenant.Tenant
			cacheShare := max(1, int(cacheBytes)/len(o.store.tenants.all))
			opts := tenant.Options{Name: named.name, CacheBytes: cacheShare, HashKey: keys[i], CheckpointKey: named.checkpointKey(cmd), Sources: named.sources, StopReading: named.stopReading}
			opts.PublicURL, opts.Slack = o.publicURL, slackApps[i]
			if copies != nil {
				opts.Backup.Archive = copies.Of(named.name)
			}
			if t, err = tenant.Open(ctx, db.Tenant(named.name), opts); err != nil {
				return fmt.Errorf("the tenant %s: %w", named.name, err)
			}
			tenants = append(tenants, servedTenant{t, admins[i]})
		}
		return o.serve(ctx, cmd, l, options, tenants)
	})
}

// openCopies returns what --backup names, or nil without it. An empty value must not pass for none.
func (o *serveOptions) openCopies(cmd *cobra.Command) (*backupurl.Copies, error) {
	if !cmd.Flags().Changed("backup") {
		return nil, nil
	}
	return backupurl.Open("--backup", o.backup)
}

// closeAll closes the tenants side by side, since each may wait a few seconds for its copy.
func closeAll(tenants []servedTenant) error {
	var closing errgroup.Group
	for _, t := range tenants {
		closing.Go(t.Close)
	}
	return closing.Wait()
}

// serve loads the packs, and serves. It makes admin tokens last: each is shown only once, so a start that fails must not make one.
func (o *serveOptions) serve(ctx context.Context, cmd *cobra.Command, l net.Listener, options server.Options, tenants []servedTenant) error {
	if err := refuseSharedTokens(tenants); err != nil {
		return err
	}
	for i, named := range o.store.tenants.all {
		if named.approvalOff {
			if err := tenants[i].EndApproval(ctx); err != nil {
				return fmt.Errorf("the tenant %s: %w", named.name, err)
			}
			slog.Warn("--approval-off: changes need no second person; leave the flag out of the next start", "tenant", named.name)
		}
		for _, dir := range named.packs {
			if err := loadPack(ctx, cmd, tenants[i].Tenant, dir); err != nil {
				return fmt.Errorf("%w\nthe pack %s was not loaded, so the server did not start", err, dir)
			}
		}
		if err := packdir.StartSources(cmd, tenants[i].Tenant, len(named.packs) > 0); err != nil {
			return fmt.Errorf("%w\nthe sources file has a mistake, so the server did not start", err)
		}
	}
	if err := checkSenders(ctx, tenants); err != nil {
		return fmt.Errorf("%w\nthe sources file has a mistake, so the server did not start", err)
	}
	var served []server.Tenant
	for _, t := range tenants {
		if err := t.ensureAdmin(context.WithoutCancel(ctx), cmd, len(tenants) > 1); err != nil {
			return err
		}
		if notice := t.RestoreNotice(); notice != "" {
			slog.Warn("the tenant is stopped. "+notice, "tenant", t.Name())
		}
		served = append(served, t.Tenant)
	}
	lines := []string{"listening on " + l.Addr().String()}
	if options.Monitor != nil {
		lines = append([]string{"metrics at http://" + options.Monitor.Addr().String() + "/metrics"}, lines...)
	}
	if err := show.Lines(cmd.OutOrStdout(), lines...); err != nil {
		return err
	}
	slog.Info("serving", "address", l.Addr().String(), "tenants", len(served), "version", Version())
	defer slog.Info("stopped")
	return options.Serve(ctx, l, served...)
}

// checkSenders checks the sources' events, in all the tenants together, since a signature must lead to just one.
func checkSenders(ctx context.Context, served []servedTenant) error {
	var tenants []*tenant.Tenant
	for _, t := range served {
		tenants = append(tenants, t.Tenant)
	}
	return tenant.CheckSenders(ctx, tenants...)
}

// refuseSharedTokens refuses an admin token that another tenant got at an earlier start, and would keep.
func refuseSharedTokens(tenants []servedTenant) error {
	for _, t := range tenants {
		for _, other := range tenants {
			holder := other.Recognise(t.admin.text)
			if holder != nil && other != t && (other.admin.text == "" || holder.GetName() != tenant.Admin().GetName()) {
				return fmt.Errorf("%s, for the tenant %s, is already a token of the tenant %s; give each its own", t.admin.variable, t.Name(), other.Name())
			}
		}
	}
	return nil
}

func (t servedTenant) ensureAdmin(ctx context.Context, cmd *cobra.Command, isOneOfSeveral bool) error {
	newToken, err := t.EnsureAdmin(ctx, t.admin.text)
	if err != nil {
		return fmt.Errorf("the tenant %s: %w", t.Name(), err)
	} else if t.admin.text != "" && t.Recognise(t.admin.text) == nil {
		cmd.PrintErrf("warning: the token in %s was revoked or replaced, and stays so; take it out, or set a new one\n", t.admin.variable)
	}
	if newToken == "" {
		return nil
	}
	label := "the admin token"
	if isOneOfSeveral {
		label += " of " + t.Name()
	}
	return show.Lines(cmd.OutOrStdout(), "This is "+label+". It is shown only this once:", "  export PRECEPT_TOKEN="+newToken)
}

func loadPack(ctx context.Context, cmd *cobra.Command, t *tenant.Tenant, dir string) error {
	files, err := packdir.Files(dir)
	if err != nil {
		return err
	}
	report, err := t.OfferFolder(ctx, packdir.Identity(dir), files)
	if err != nil {
		return err
	}
	return packdir.PrintReport(cmd, dir, report)
}
