// Command bundle turns the manifests of config/manifests, read from standard input, into an OLM bundle and a
// file-based catalog, and checks the bundle with the Operator Framework's validators.
package main

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/blang/semver/v4"
	"github.com/operator-framework/api/pkg/manifests"
	"github.com/operator-framework/api/pkg/validation"
	"sigs.k8s.io/yaml"
)

const (
	packageName = "pedalion"
	channel     = "stable"
)

var bundleAnnotations = map[string]string{
	"operators.operatorframework.io.bundle.mediatype.v1":       "registry+v1",
	"operators.operatorframework.io.bundle.manifests.v1":       "manifests/",
	"operators.operatorframework.io.bundle.metadata.v1":        "metadata/",
	"operators.operatorframework.io.bundle.package.v1":         packageName,
	"operators.operatorframework.io.bundle.channels.v1":        channel,
	"operators.operatorframework.io.bundle.channel.default.v1": channel,
}

func main() {
	version := flag.String("version", "", "the bundle's semantic version")
	image := flag.String("image", "", "the name under which the bundle's image will be pushed")
	out := flag.String("out", "dist", "the folder to write to")
	flag.Parse()
	if err := run(os.Stdin, *version, *image, *out); err != nil {
		fmt.Fprintln(os.Stderr, "bundle:", err)
		os.Exit(1)
	}
	fmt.Printf("Wrote and validated %[1]s/bundle; its catalog is %[1]s/catalog.\n", *out)
}

func run(input io.Reader, versionText, image, out string) error {
	version, err := semver.Parse(versionText)
	if err != nil {
		return fmt.Errorf("-version: %w", err)
	}
	b, err := readBundle(input)
	if err != nil {
		return err
	}
	if err := b.completeCSV(version); err != nil {
		return err
	}

	files := map[string][]any{
		"bundle/manifests/pedalion.clusterserviceversion.yaml": {b.csv},
		"bundle/metadata/annotations.yaml":                     {map[string]any{"annotations": bundleAnnotations}},
		"catalog/pedalion/catalog.yaml":                        catalog(&b.csv, image),
	}
	for _, object := range b.objects {
		name := strings.ReplaceAll(object.GetName(), ":", "-") + "." + strings.ToLower(object.GetKind())
		files["bundle/manifests/"+name+".yaml"] = []any{object}
	}
	if err := write(out, files); err != nil {
		return err
	}
	return validate(filepath.Join(out, "bundle"))
}

// write replaces an earlier bundle and catalog with the given YAML documents and the two Dockerfiles.
func write(out string, files map[string][]any) error {
	texts := map[string]string{"bundle.Dockerfile": bundleDockerfile(), "catalog.Dockerfile": catalogDockerfile}
	for name, documents := range files {
		for _, document := range documents {
			text, err := yaml.Marshal(document)
			if err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
			texts[name] += "---\n" + string(text)
		}
	}
	err := errors.Join(os.RemoveAll(filepath.Join(out, "bundle")), os.RemoveAll(filepath.Join(out, "catalog")))
	for name, text := range texts {
		path := filepath.Join(out, name)
		err = errors.Join(err, os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(text), 0o644))
	}
	return err
}

func bundleDockerfile() string {
	var text strings.Builder
	text.WriteString("FROM scratch\n")
	for _, key := range slices.Sorted(maps.Keys(bundleAnnotations)) {
		fmt.Fprintf(&text, "LABEL %s=%s\n", key, bundleAnnotations[key])
	}
	return text.String() + "COPY bundle/manifests /manifests/\nCOPY bundle/metadata /metadata/\n"
}

// validate reads the bundle back as OLM's tools would. It prints their warnings and returns their errors.
func validate(dir string) error {
	loaded, err := manifests.GetBundleFromDir(dir)
	if err != nil {
		return err
	}
	validators := validation.DefaultBundleValidators.WithValidators(
		validation.ObjectValidator,
		validation.OperatorHubV2Validator,
		validation.StandardCapabilitiesValidator,
		validation.StandardCategoriesValidator,
		validation.AlphaDeprecatedAPIsValidator,
		validation.GoodPracticesValidator)
	for _, result := range validators.Validate(loaded.ObjectsToValidate()...) {
		for _, warning := range result.Warnings {
			fmt.Fprintln(os.Stderr, warning)
		}
		for _, fault := range result.Errors {
			err = errors.Join(err, fault)
		}
	}
	return err
}
