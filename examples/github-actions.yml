# A weekly sweep. Copy it to .github/workflows/ in a repository that holds sweep.yaml and a copy of
# weekly.sh, and whose requirements.txt installs causalrun from your wheel or git URL.
name: weekly sweep

on:
  schedule:
    - cron: "17 3 * * 1,2" # Tuesday finishes whatever Monday left, and otherwise sends nothing.
  workflow_dispatch:

# Two jobs at once would each have their own copy of the journal, and buy the same replies.
concurrency: sweep

permissions:
  contents: write

jobs:
  sweep:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          ref: ${{ github.ref }} # The newest journal, also after waiting for another job.
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: pip install -r requirements.txt
      # Stops in good order before the job's own limit of six hours.
      - run: timeout 330m ./weekly.sh sweep.yaml sweeps
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
      # Replies cost money, so they go into the repository, where a cache would be evicted.
      - name: Keep the replies
        if: always()
        run: |
          git config user.name github-actions
          git config user.email github-actions@users.noreply.github.com
          git add sweeps
          git diff --cached --quiet || git commit -m "Add the sweep's replies"
          git pull --rebase
          git push
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: sweeps
          path: sweeps
