"""Write scikit-learn's copy of the wine data as a CSV file."""

from pathlib import Path

from sklearn.datasets import load_wine

wines = load_wine(as_frame=True)
table = wines.data.rename(columns={"od280/od315_of_diluted_wines": "od280_od315"}).assign(cultivar=wines.target + 1)
table.to_csv(Path(__file__).with_name("wines.csv"), index=False, lineterminator="\n", float_format="%g")
