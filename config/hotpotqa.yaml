# The shortest way to a result on real data: HotpotQA's validation set, a download of some tens of
# megabytes, with its own paragraphs as the corpus.
grid:
  datasets: [hotpotqa-paragraphs]
  lengths: [1536]
  proportions: [0, 10, 20, 50, 100]
  questions: 50

datasets:
  hotpotqa-paragraphs:
    questions: &hotpotqa
      hub: hotpotqa/hotpot_qa
      name: distractor
      split: validation
      revision: 1908d6afbbead072334abe2965f91bd2709910ab
    corpus: *hotpotqa
