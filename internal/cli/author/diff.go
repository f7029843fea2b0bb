package author

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/precept-graph/precept/ingest"
	"github.com/precept-graph/precept/internal/cli/command"
	"github.com/precept-graph/precept/internal/cli/packdir"
	"github.com/precept-graph/precept/internal/cli/remote"
	"github.com/precept-graph/precept/internal/cli/show"
	"github.com/precept-graph/precept/internal/engine/load/render"
	storedv1 "github.com/precept-graph/precept/proto/precept/stored/v1"
	preceptv1 "github.com/precept-graph/precept/proto/precept/v1"
	"github.com/precept-graph/precept/rules"
)

func diffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff POLICY [--from N] [--to N] [--pack DIR] | --pack DIR [--against DIR]",
		Short: "Compare two versions, two packs, or a pack with the server",
		Long:  "Say in words and as a unified diff what differs in meaning. Comments and layout are left out, and so are facts and cases.",
		Example: `  precept policy diff refunds.standard              the server's last two versions
  precept policy diff refunds.standard --pack shop  the pack's last two, with no server
  precept policy diff --pack shop                   what loading the pack would change
  precept policy diff --pack shop --against old     two packs, with no server`,
		Args: command.Arguments(0, 1, "at most a policy's name"),
	}
	req := &preceptv1.DiffPolicyRequest{}
	cmd.Flags().Uint32Var(&req.From, "from", 0, "the earlier version's `number` (default: the one below the later)")
	cmd.Flags().Uint32Var(&req.To, "to", 0, "the later version's `number` (default: the highest)")
	pack := cmd.Flags().String("pack", "", "the pack's `folder`")
	against := cmd.Flags().String("against", "", "the earlier pack's `folder` (default: what the server has)")
	call := remote.Call[*preceptv1.DiffPolicyResponse]{
		Send:   remote.Sending(remote.Client.DiffPolicy, req, &req.Policy),
		Format: show.Difference,
	}
	askServer := call.Command(cmd).RunE
	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		if err := command.RefuseBlanks(cmd, args); err != nil {
			return err
		}
		hasPolicy := len(args) > 0
		req.Policy = strings.Join(args, "") // there is at most one
		switch {
		case !hasPolicy && (*pack == "" || max(req.GetFrom(), req.GetTo()) > 0), hasPolicy && *against != "":
			return errors.New("name a policy to compare its versions, or give only --pack, with or without --against; see precept policy diff --help")
		case *pack == "":
			return askServer(cmd, args)
		case !hasPolicy && *against == "":
			req.Folder = packdir.Identity(*pack)
			if req.Files, err = filesWithoutFacts(*pack); err != nil {
				return err
			}
			return askServer(cmd, args)
		}
		res, err := diffOffline(req, *against, *pack)
		if err != nil {
			return err
		}
		return call.Print(cmd, res)
	}
	return cmd
}

func parsePack(dir string) (*ingest.Pack, []ingest.File, error) {
	files, err := packdir.Files(dir)
	if err != nil {
		return nil, nil, err
	}
	pack, err := ingest.ParsePack(files)
	if err != nil {
		return nil, nil, fmt.Errorf("%w\nso the pack %s cannot be read", err, dir)
	}
	return pack, files, nil
}

func filesWithoutFacts(dir string) (texts []*preceptv1.File, _ error) {
	pack, files, err := parsePack(dir)
	if err != nil {
		return nil, err
	}
	for _, f := range files {
		if slices.ContainsFunc(pack.Facts, func(facts ingest.File) bool { return facts.Name == f.Name }) {
			continue
		}
		data, err := os.ReadFile(filepath.Join(dir, f.Name))
		if err != nil {
			return nil, err
		}
		texts = append(texts, &preceptv1.File{Name: f.Name, Data: data})
	}
	return texts, nil
}

func diffOffline(req *preceptv1.DiffPolicyRequest, oldDir, dir string) (*preceptv1.DiffPolicyResponse, error) {
	newer, _, err := parsePack(dir)
	if err != nil {
		return nil, err
	} else if oldDir == "" {
		return render.DiffVersions(newer.Policies, req)
	}
	older, _, err := parsePack(oldDir)
	if err != nil {
		return nil, err
	}
	res := render.DiffPacks(render.Stored(older), render.Stored(newer))
	for _, p := range older.Policies {
		if !slices.ContainsFunc(newer.Policies, func(q *storedv1.Policy) bool { return rules.SameVersion(p, q) }) {
			res.Changes = append(res.Changes, rules.VersionName(p)+": left out, which a server that has it refuses while it can govern")
		}
	}
	for _, m := range older.Maps {
		if !slices.ContainsFunc(newer.Maps, func(other *ingest.Map) bool { return other.Name() == m.Name() }) {
			res.Changes = append(res.Changes, "map "+m.Name()+": removed")
		}
	}
	return res, nil
}
