package imageref_test

import (
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"github.com/pedalion/pedalion/internal/engine/imageref"
)

func TestImageref(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "imageref")
}

var digest = "sha256:" + strings.Repeat("ab", 32)

func object(text string) (o map[string]any) {
	GinkgoHelper()
	Expect(yaml.Unmarshal([]byte(text), &o)).To(Succeed())
	return o
}

func places(found []imageref.Found) (places []string) {
	for _, f := range found {
		places = append(places, strings.Join([]string{f.List, f.Key, f.Pointer, f.Reference()}, " "))
	}
	return places
}

var _ = DescribeTable("Parse",
	func(text string, d imageref.Defaults, reference, whole string) {
		image, err := imageref.Parse(text, d)
		Expect(err).NotTo(HaveOccurred())
		Expect(image.Reference()).To(Equal(reference))
		Expect(image.String()).To(Equal(whole))
	},
	Entry("completes a bare name", "nginx", imageref.Defaults{}, "docker.io/nginx:latest", "docker.io/nginx:latest"),
	Entry("lets a digest displace the tag", "ghcr.io/a/b:v1@"+digest, imageref.Defaults{},
		"ghcr.io/a/b@"+digest, "ghcr.io/a/b:v1@"+digest),
	Entry("adds no tag to a digest", "a/b@"+digest, imageref.Defaults{}, "docker.io/a/b@"+digest, "docker.io/a/b@"+digest),
	Entry("knows localhost", "localhost/a", imageref.Defaults{}, "localhost/a:latest", "localhost/a:latest"),
	Entry("takes a port for a registry", "r:5000/a:1", imageref.Defaults{}, "r:5000/a:1", "r:5000/a:1"),
	Entry("adds a default with a path", "a:1", imageref.Defaults{Registry: "r.io/m"}, "r.io/m/a:1", "r.io/m/a:1"),
	Entry("omits the added host", "a:1", imageref.Defaults{OmitRegistry: true}, "a:1", "a:1"),
	Entry("keeps a written host", "docker.io/a:1", imageref.Defaults{OmitRegistry: true}, "docker.io/a:1", "docker.io/a:1"),
)

var _ = Describe("InObject", func() {
	It("builds the images variable of a CronJob", func() {
		found, err := imageref.InObject(object(`
kind: CronJob
spec: {jobTemplate: {spec: {template: {spec: {containers: [{name: a, image: " "}, {name: b, image: x/y}]}}}}}`,
		), imageref.Defaults{})
		Expect(err).NotTo(HaveOccurred())
		Expect(imageref.Variable(found)).To(Equal(object(`
containers:
  b:
    registry: docker.io
    path: x/y
    name: "y"
    tag: latest
    reference: docker.io/x/y:latest
    referenceWithTag: docker.io/x/y:latest
    jsonPointer: /spec/jobTemplate/spec/template/spec/containers/1/image`)))
	})

	It("names an image that does not parse", func() {
		_, err := imageref.InObject(object(`{kind: Pod, spec: {containers: [{name: a, image: "a b"}]}}`), imageref.Defaults{})
		Expect(err).To(MatchError("invalid image 'a b' (invalid reference format)"))
	})
})

var _ = Describe("Extract", func() {
	extract := func(text string, e imageref.Extractor) ([]string, error) {
		found, err := imageref.Extract(object(text), []imageref.Extractor{e}, imageref.Defaults{})
		return places(found), err
	}

	It("spans maps and escapes their keys", func() {
		Expect(extract(`{steps: {a/b: {image: x}, c: {image: 3}, d: null}}`, imageref.NewExtractor("", "/steps/*/image", "", ""))).
			To(ConsistOf("custom /steps/a~1b/image /steps/a~1b/image docker.io/x:latest"))
	})

	It("reads a list of references", func() {
		Expect(extract(`{images: [a, b]}`, imageref.NewExtractor("all", "images/*", "", ""))).To(HaveExactElements(
			"all /images/0 /images/0 docker.io/a:latest", "all /images/1 /images/1 docker.io/b:latest"))
	})

	It("refuses a step of the wrong type", func() {
		_, err := extract(`{steps: text}`, imageref.NewExtractor("", "/steps/*", "", "image"))
		Expect(err).To(MatchError(ContainSubstring("/steps: it is neither a list nor an object")))
	})

	It("refuses an image without its key", func() {
		_, err := extract(`{steps: [{image: a}]}`, imageref.NewExtractor("", "/steps/*", "name", "image"))
		Expect(err).To(MatchError(`the image at /steps/0/image has no string field "name" beside it`))
	})
})
